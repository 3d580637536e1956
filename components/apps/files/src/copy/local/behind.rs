//! Small files that the command writes while the copy goes on. Making one costs the system more than reading it costs us.
//!
//! Each is kept here until the command has it in place. What the command cannot write is then written in the usual way,
//! so every failure has its usual message.

use std::collections::VecDeque;
use std::rc::Rc;

use usbstack_app::wasip2::filesystem::types::Descriptor;

use crate::batch::{self, Item};

/// A larger file gains little.
pub const MAX_FILE: u64 = 64 << 10;
const FULL_BATCH: usize = batch::MAX_BYTES / 2;

/// Items for one folder.
pub struct Batch {
    pub folder: Rc<Descriptor>,
    bytes: Vec<u8>,
    /// Of each item's source.
    paths: Vec<String>,
    /// How many items came before it.
    start: u64,
}

#[derive(Default)]
pub struct Behind {
    sent: VecDeque<Batch>,
    unsent: Option<Batch>,
    items_sent: u64,
    items_done: u64,
    /// The command takes no more.
    pub has_stopped: bool,
    spare: Vec<u8>,
}

impl Batch {
    /// With the path of each one's source.
    fn items(&self) -> impl Iterator<Item = (&str, Item<'_>)> {
        let mut bytes = &self.bytes[..];
        self.paths.iter().map_while(move |path| Some((path.as_str(), Item::take_from(&mut bytes)?)))
    }
}

/// What the command has not written.
pub struct Undone(VecDeque<Batch>, u64);

impl Undone {
    pub fn items(&self) -> impl Iterator<Item = (&Descriptor, &str, Item<'_>)> {
        self.0.iter().flat_map(|batch| {
            let undone = batch.items().skip(self.1.saturating_sub(batch.start) as usize);
            undone.map(|(path, item)| (&*batch.folder, path, item))
        })
    }
}

impl Behind {
    pub fn add(&mut self, folder: &Rc<Descriptor>, path: &str, item: &Item) {
        if self
            .unsent
            .as_ref()
            .is_some_and(|batch| !Rc::ptr_eq(&batch.folder, folder) || batch.bytes.len() >= FULL_BATCH)
        {
            self.send();
        }
        let batch = self.unsent.get_or_insert_with(|| {
            let bytes = std::mem::take(&mut self.spare);
            Batch { folder: folder.clone(), bytes, paths: Vec::new(), start: self.items_sent }
        });
        item.append_to(&mut batch.bytes);
        batch.paths.push(path.into());
    }

    fn send(&mut self) {
        let Some(batch) = self.unsent.take() else { return };
        self.items_sent += batch.paths.len() as u64;
        let answer = batch.folder.write(&batch.bytes, 0);
        self.sent.push_back(batch);
        self.note(answer.ok());
    }

    fn note(&mut self, items_done: Option<u64>) {
        self.has_stopped |= items_done.is_none();
        self.items_done = items_done.unwrap_or(self.items_done);
        while let Some(batch) =
            self.sent.pop_front_if(|batch| batch.start + batch.paths.len() as u64 <= self.items_done)
        {
            self.spare = batch.bytes;
            self.spare.clear();
        }
    }

    /// Waits for the command. A batch that is not yet sent is among what it gives, since that is sooner written here.
    pub fn wait(&mut self) -> Undone {
        if let Some(last) = self.sent.back() {
            self.note(last.folder.write(&[], 0).ok());
            self.has_stopped |= !self.sent.is_empty();
        }
        self.sent.extend(self.unsent.take());
        Undone(std::mem::take(&mut self.sent), self.items_done)
    }
}
