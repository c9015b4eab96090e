//! The workers, and what each does next.
//!
//! A chunk is indexed (on any worker), stitched (in order), converted (on any worker), settled (in order), formatted
//! (on any worker) and written (in order, lane by lane).
//! No worker owns a stage or waits for its turn at one. Each takes the furthest-along step that can be done,
//! so an ordered step falls to whichever worker unblocked it, usually with the chunk still in its cache.
//!
//! The number of chunks in flight is fixed, and the oldest can always advance, so workers never wait for memory.

use std::collections::VecDeque;
use std::mem;
use std::ops::ControlFlow;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::order::Order;
use super::supply::Supply;
use super::work::Work;
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::output::{Lane, Output, Scratch, Written};
use crate::records::Stitcher;

/// What all workers share and none changes.
pub(super) struct Crew<'a> {
    pub budget: &'a Budget,
    pub output: Option<&'a Output>,
    /// Whether the job may stop early. Then it reads ahead only as far as it has already read.
    pub thrifty: bool,
    /// Stops the job from outside. The crew cancels it too when it is done, to wake a worker that waits for input.
    pub stop: CancellationToken,
}

/// A chunk in flight.
enum Slot {
    InHand,
    Indexed(Box<Work>),
    Stitched(Box<Work>),
    Converted(Box<Work>),
    Settled(Box<Work>),
    /// `unwritten` counts the lanes that have yet to write their portion.
    Formatted {
        work: Box<Work>,
        unwritten: usize,
    },
    Done,
}

struct LaneSlot {
    lane: Option<Lane>,
    /// The chunk that it writes next.
    next: u64,
    /// Whether it has written its portion of that chunk, which has more rows to format.
    awaits_more: bool,
}

/// A stage that is `None` is in the hands of a worker.
struct State<'a, 'r> {
    feed: Option<Supply<'a>>,
    stitcher: Option<Box<Stitcher>>,
    order: Option<Order<'a, 'r>>,
    lanes: Vec<LaneSlot>,
    /// The chunks from number `oldest` on.
    slots: VecDeque<Slot>,
    oldest: u64,
    stitched: u64,
    settled: u64,
    /// The last chunk that ended a long record.
    heavy: Option<u64>,
    /// No chunk from this number on matters.
    end: u64,
    outcome: Result<()>,
    /// The names passed over after the last file.
    passed_over_at_end: Option<u64>,
    #[expect(clippy::vec_box, reason = "they move to and from the slots")]
    spare: Vec<Box<Work>>,
    /// The time spent in each [`Kind`] of task.
    spent: [Duration; 3],
}

/// How many workers can do a task at once.
#[derive(Clone, Copy)]
enum Kind {
    /// One. Waiting for input counts too.
    Ordered,
    /// One for each lane.
    Writing,
    Parallel,
}

#[derive(Clone, Copy)]
enum Step {
    Write(usize),
    Stitch,
    Convert(u64),
    Settle,
    Format(u64),
    Read,
}

type Guard<'g, 'a, 'r> = MutexGuard<'g, State<'a, 'r>>;

impl State<'_, '_> {
    fn slot(&mut self, number: u64) -> &mut Slot {
        &mut self.slots[(number - self.oldest) as usize]
    }

    fn peek(&self, number: u64) -> Option<&Slot> {
        self.slots.get(number.checked_sub(self.oldest).filter(|_| number < self.end)? as usize)
    }

    /// Ends the job before chunk `end`, unless it already ends sooner. So the first error in the input is the one kept.
    fn end_at(&mut self, end: u64, outcome: Result<()>) {
        if end < self.end || (end == self.end && self.passed_over_at_end.is_some()) {
            (self.end, self.outcome, self.passed_over_at_end) = (end, outcome, None);
        }
    }

    fn retire(&mut self, number: u64, work: Box<Work>) {
        *self.slot(number) = Slot::Done;
        self.spare.push(work);
        while self.slots.pop_front_if(|slot| matches!(slot, Slot::Done)).is_some() {
            self.oldest += 1;
        }
    }
}

impl<'a> Crew<'a> {
    /// Runs a job to the point where its files are ready to commit. It also returns the names passed over last.
    pub fn run(&self, feed: Supply<'a>, order: Order<'a, '_>, lanes: Vec<Lane>) -> Result<(u64, Vec<Lane>)> {
        let state = Mutex::new(State {
            feed: Some(feed),
            stitcher: Some(Box::default()),
            order: Some(order),
            lanes: lanes.into_iter().map(|lane| LaneSlot { lane: Some(lane), next: 0, awaits_more: false }).collect(),
            slots: VecDeque::new(),
            oldest: 0,
            stitched: 0,
            settled: 0,
            heavy: None,
            end: u64::MAX,
            outcome: Ok(()),
            passed_over_at_end: None,
            spare: Vec::new(),
            spent: Default::default(),
        });
        let wake = Condvar::new();
        on_threads(0..self.budget.threads, |me| self.work(me, &state, &wake));

        let state = state.into_inner();
        let [ordered_ms, writing_ms, parallel_ms] = state.spent.map(|spent| spent.as_secs_f64() * 1e3);
        tracing::debug!(
            ordered_ms,
            writing_ms,
            parallel_ms,
            "the workers spent {ordered_ms:.0} ms in order, {writing_ms:.0} ms writing and {parallel_ms:.0} ms side by side"
        );
        state.outcome?;
        Ok((state.passed_over_at_end.unwrap_or(0), state.lanes.into_iter().filter_map(|slot| slot.lane).collect()))
    }

    fn work(&self, me: usize, state: &Mutex<State<'a, '_>>, wake: &Condvar) {
        /// However a worker leaves, by a panic too, the others must not wait for it.
        struct Leaving<'l>(&'l CancellationToken, &'l Condvar);
        impl Drop for Leaving<'_> {
            fn drop(&mut self) {
                self.0.cancel();
                self.1.notify_all();
            }
        }
        let mut scratch = Scratch::default();
        let mut state = state.lock();
        let _leaving = Leaving(&self.stop, wake);
        while state.oldest < state.end {
            if self.stop.is_cancelled() {
                return state.end_at(0, Err(Error::stopped()));
            }
            match self.choose(&state, me) {
                Some(Step::Write(lane)) => self.write(&mut state, wake, lane),
                Some(Step::Stitch) => self.stitch(&mut state, wake),
                Some(Step::Convert(number)) => self.convert(&mut state, wake, number),
                Some(Step::Settle) => self.settle(&mut state, wake),
                Some(Step::Format(number)) => self.format(&mut state, wake, number, &mut scratch),
                Some(Step::Read) => self.read(&mut state, wake, me),
                None => wake.wait(&mut state),
            }
        }
    }

    fn choose(&self, state: &State<'a, '_>, me: usize) -> Option<Step> {
        let lanes = state.lanes.len();
        let can_write = |&lane: &usize| {
            let slot = &state.lanes[lane];
            slot.lane.is_some() && !slot.awaits_more && matches!(state.peek(slot.next), Some(Slot::Formatted { .. }))
        };
        // Starting from its own number, a worker tends to keep one lane, and that lane's pages in its cache.
        if let Some(lane) = (me..me + lanes).map(|lane| lane % lanes).find(can_write) {
            return Some(Step::Write(lane));
        }
        if state.order.is_some() && matches!(state.peek(state.settled), Some(Slot::Converted(_))) {
            return Some(Step::Settle);
        }
        // A long record is many times a chunk, so only one at a time is on its way out.
        if state.stitcher.is_some()
            && state.heavy.is_none_or(|heavy| heavy < state.oldest)
            && matches!(state.peek(state.stitched), Some(Slot::Indexed(_)))
        {
            return Some(Step::Stitch);
        }
        let parallel = |home: Option<usize>| {
            (state.oldest..state.stitched).find_map(|number| match state.peek(number)? {
                Slot::Settled(work) if home.is_none_or(|home| work.home == home) => Some(Step::Format(number)),
                Slot::Stitched(work) if home.is_none_or(|home| work.home == home) => Some(Step::Convert(number)),
                _ => None,
            })
        };
        if let Some(step) = parallel(Some(me)).or_else(|| parallel(None)) {
            return Some(step);
        }
        let window = if self.thrifty { self.budget.chunks.min(1 + state.settled as usize) } else { self.budget.chunks };
        (state.feed.is_some() && state.end == u64::MAX && state.slots.len() < window).then_some(Step::Read)
    }

    /// Does `task` without the lock, first waking another worker if there is a step for it.
    fn unlocked<T>(&self, state: &mut Guard<'_, 'a, '_>, wake: &Condvar, kind: Kind, task: impl FnOnce() -> T) -> T {
        if self.choose(state, 0).is_some() {
            wake.notify_one();
        }
        let (start, outcome, end) = MutexGuard::unlocked(state, || (Instant::now(), task(), Instant::now()));
        state.spent[kind as usize] += end - start;
        outcome
    }

    fn read(&self, state: &mut Guard<'_, 'a, '_>, wake: &Condvar, me: usize) {
        let Some(mut feed) = state.feed.take() else { return };
        let next = self.unlocked(state, wake, Kind::Ordered, || feed.next());
        let number = state.oldest + state.slots.len() as u64;
        if number >= state.end {
            return;
        }
        let Some(piece) = next.transpose() else {
            (state.end, state.passed_over_at_end) = (number, Some(feed.intake.passed_over()));
            return;
        };
        state.feed = piece.is_ok().then_some(feed);
        state.slots.push_back(Slot::InHand);
        let spare = state.spare.iter().rposition(|work| work.home == me).or(state.spare.len().checked_sub(1));
        let mut work = spare.map(|at| state.spare.remove(at)).unwrap_or_default();
        work.home = me;
        work.portions.resize_with(state.lanes.len(), Default::default);
        self.unlocked(state, wake, Kind::Parallel, || work.index(piece));
        *state.slot(number) = Slot::Indexed(work);
    }

    fn stitch(&self, state: &mut Guard<'_, 'a, '_>, wake: &Condvar) {
        let number = state.stitched;
        let (Some(mut stitcher), Slot::Indexed(mut work)) =
            (state.stitcher.take(), mem::replace(state.slot(number), Slot::InHand))
        else {
            unreachable!("the step was chosen under this lock")
        };
        let has_values = self.unlocked(state, wake, Kind::Ordered, || work.stitch(&mut stitcher));
        (state.stitcher, state.stitched) = (Some(stitcher), number + 1);
        state.heavy = work.chunk.has_long_record().then_some(number);
        *state.slot(number) = if has_values { Slot::Stitched(work) } else { Slot::Converted(work) };
    }

    fn convert(&self, state: &mut Guard<'_, 'a, '_>, wake: &Condvar, number: u64) {
        let Slot::Stitched(mut work) = mem::replace(state.slot(number), Slot::InHand) else {
            unreachable!("the step was chosen under this lock")
        };
        self.unlocked(state, wake, Kind::Parallel, || work.convert());
        *state.slot(number) = Slot::Converted(work);
    }

    fn settle(&self, state: &mut Guard<'_, 'a, '_>, wake: &Condvar) {
        let number = state.settled;
        let (Some(mut order), Slot::Converted(mut work)) =
            (state.order.take(), mem::replace(state.slot(number), Slot::InHand))
        else {
            unreachable!("the step was chosen under this lock")
        };
        let flow = self.unlocked(state, wake, Kind::Ordered, || {
            let flow = order.settle(&mut work);
            if self.output.is_none() {
                work.release();
            }
            flow
        });
        (state.order, state.settled) = (Some(order), number + 1);
        if let ControlFlow::Break(outcome) = flow {
            state.end_at(number + 1, outcome);
        }
        match self.output {
            Some(_) => *state.slot(number) = Slot::Settled(work),
            None => state.retire(number, work),
        }
    }

    fn format(&self, state: &mut Guard<'_, 'a, '_>, wake: &Condvar, number: u64, scratch: &mut Scratch) {
        let (Some(output), Slot::Settled(mut work)) = (self.output, mem::replace(state.slot(number), Slot::InHand))
        else {
            unreachable!("the step was chosen under this lock")
        };
        // The rows before a failure are still written. It comes before whatever else ended the job in this chunk.
        if let Err(error) = self.unlocked(state, wake, Kind::Parallel, || work.format(output, scratch))
            && number < state.end
        {
            (state.end, state.outcome, state.passed_over_at_end) = (number + 1, Err(error), None);
        }
        *state.slot(number) = Slot::Formatted { work, unwritten: state.lanes.len() };
    }

    fn write(&self, state: &mut Guard<'_, 'a, '_>, wake: &Condvar, index: usize) {
        let number = state.lanes[index].next;
        let (Some(output), Some(mut lane), Slot::Formatted { work, .. }) =
            (self.output, state.lanes[index].lane.take(), state.slot(number))
        else {
            unreachable!("the step was chosen under this lock")
        };
        let (mut portion, has_more) = (mem::take(&mut work.portions[index]), work.has_rows());
        if let Err(error) = self.unlocked(state, wake, Kind::Writing, || lane.write(output, &mut portion)) {
            return state.end_at(number, Err(error));
        }
        state.lanes[index] = LaneSlot { lane: Some(lane), next: number + u64::from(!has_more), awaits_more: has_more };
        let Slot::Formatted { mut work, unwritten } = mem::replace(state.slot(number), Slot::InHand) else {
            unreachable!("a chunk stays formatted until every lane has written it")
        };
        work.portions[index] = portion;
        if unwritten > 1 {
            *state.slot(number) = Slot::Formatted { work, unwritten: unwritten - 1 };
        } else if has_more {
            state.lanes.iter_mut().for_each(|lane| lane.awaits_more = false);
            *state.slot(number) = Slot::Settled(work);
        } else {
            state.retire(number, work);
        }
    }
}

/// Empties the lanes into their files, side by side.
pub(super) fn finish(lanes: Vec<Lane>, output: &Output) -> Result<Vec<Written>> {
    let finished = on_threads(lanes, |lane| lane.finish(output)).into_iter().collect::<Result<Vec<_>>>()?;
    Ok(finished.into_iter().flatten().collect())
}

/// Gives each item a thread. The first runs on this one.
fn on_threads<T: Send, R: Send>(items: impl IntoIterator<Item = T>, task: impl Fn(T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let mut items = items.into_iter();
        let first = items.next();
        let others: Vec<_> = items.map(|item| scope.spawn(|| task(item))).collect();
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        first.map(&task).into_iter().chain(others).collect()
    })
}
