//! The placeholders of a path template, and how the dates among them are read.

use super::infer::DateFormat;
use super::survey::ColumnMap;
use crate::options::{Shaping, Type};

#[derive(Clone, Debug, Default)]
pub(crate) struct PartitionKeys {
    /// Each is a column's name, or `name:mask` for a part of a date.
    pub placeholders: Vec<String>,
    /// What was inferred for the dates in untyped columns.
    pub date_formats: ColumnMap<DateFormat>,
    /// If set, the keys are only the untyped dates, as text for a survey to examine.
    pub is_surveyed: bool,
}

impl PartitionKeys {
    pub fn new(placeholders: &[String]) -> Self {
        Self { placeholders: placeholders.to_vec(), ..Self::default() }
    }

    /// The keys for a survey, if a date among them may have neither a type nor a mask.
    pub fn for_survey(&self, shaping: &Shaping) -> Option<Self> {
        let is_typed = |placeholder: &str| {
            shaping.columns.iter().any(|column| {
                let has_type = column.r#type.is_some_and(|data_type| data_type != Type::Text);
                let is_named = placeholder.strip_prefix(&column.name).is_some_and(|rest| rest.starts_with(':'));
                has_type && column.inferred != Some(true) && is_named
            })
        };
        let has_mask = shaping.masks[1].is_some() || shaping.masks[3].is_some();
        let has_untyped_date = self.placeholders.iter().any(|key| key.contains(':') && !is_typed(key));
        (has_untyped_date && !has_mask).then(|| Self { is_surveyed: true, ..self.clone() })
    }
}
