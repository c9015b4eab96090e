//! What a dry run does in place of changing anything.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;

use super::{Stage, StagedFile};
use crate::error::Result;

/// How many files are looked for at once.
const AT_ONCE: usize = 32;

/// One thing that a job would do, as a dry run finds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// What would be done.
    pub action: Action,
    /// The file's path or URL, or `-`.
    pub name: String,
}

/// What a job would do to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Action {
    Read,
    Create,
    Replace,
    Delete,
}

impl Action {
    pub(super) fn to_write(exists: bool) -> Self {
        if exists { Self::Replace } else { Self::Create }
    }
}

/// The steps of all of a dry run's outputs, in their order.
pub(crate) type Rehearsal = Arc<Mutex<Vec<Step>>>;

impl Stage {
    /// Notes a step, and returns whether that is all that is to be done.
    pub(super) fn rehearses(&self, action: Action, name: &str) -> bool {
        self.rehearsal.as_ref().map(|steps| steps.lock().push(Step { action, name: self.show(name) })).is_some()
    }

    pub(super) async fn rehearse_commit(&self, files: Vec<StagedFile>) -> Result<()> {
        self.settle().await?;
        let look = |name: String| async move {
            let size = if self.is_stream() { Ok(None) } else { self.size(&name).await };
            size.map(|size| (Action::to_write(size.is_some()), name))
        };
        let names: Vec<_> = files.iter().map(|file| file.name().to_owned()).collect();
        stream::iter(names)
            .map(look)
            .buffered(AT_ONCE)
            .map_ok(|(action, name)| _ = self.rehearses(action, &name))
            .try_collect()
            .await
    }
}
