//! Whole files and trees, by path. Paths look like `/a/b`, and the root is the empty string.

use std::collections::BTreeMap;
use std::path::Path;

use usbstack_storage::{Entry, EntryId, EntryKind, FileSystem, Form, Listing, Payload, Result, Times};

/// Each path with its content, which is `None` for a folder.
pub type Tree = BTreeMap<String, Option<Vec<u8>>>;

const MEBIBYTE: u32 = 1 << 20;

pub trait Files: FileSystem {
    fn resolve(&mut self, path: &str) -> Result<Entry> {
        let root = self.stat(self.info().root)?;
        path.split('/').skip(1).try_fold(root, |folder, name| self.lookup(folder.id, name))
    }

    /// All pages as one.
    fn list_all(&mut self, folder: EntryId) -> Result<Listing> {
        let mut all = self.list_folder(folder, 0)?;
        while let Some(cursor) = all.next {
            let page = self.list_folder(folder, cursor)?;
            assert!(page.next.is_none_or(|next| next > cursor));
            all.entries.extend(page.entries);
            all.skipped.extend(page.skipped);
            all.next = page.next;
        }
        Ok(all)
    }

    fn content(&mut self, file: EntryId) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        loop {
            let data = self.read_data(file, content.len() as u64, MEBIBYTE, Form::Held, &[])?;
            if data.is_empty() {
                return Ok(content);
            }
            content.extend_from_slice(&data);
        }
    }

    fn get(&mut self, path: &str) -> Result<Vec<u8>> {
        let file = self.resolve(path)?;
        self.content(file.id)
    }

    fn make(&mut self, path: &str, kind: EntryKind) -> Result<EntryId> {
        let (folder, name) = path.rsplit_once('/').unwrap();
        let folder = self.resolve(folder)?.id;
        Ok(self.create(folder, name, kind, Times::default())?.id)
    }

    /// Makes or replaces a file in the way that `cp` does.
    fn put(&mut self, path: &str, content: &[u8]) -> Result<Entry> {
        let (folder, name) = path.rsplit_once('/').unwrap();
        let folder = self.resolve(folder)?.id;
        let file = self.create(folder, ".part of a copy", EntryKind::File, Times::default())?.id;
        self.set_size(file, content.len() as u64)?;
        for (offset, part) in (0..).step_by(MEBIBYTE as usize).zip(content.chunks(MEBIBYTE as usize)) {
            self.write(file, offset, &Payload::copy_of(part))?;
        }
        self.rename(file, folder, name, true)
    }

    /// Every path that can be listed, in the order met, and how many entries were skipped.
    fn entries(&mut self) -> (Vec<(String, Entry)>, usize) {
        let (mut found, mut skipped) = (Vec::new(), 0);
        let mut folders = vec![(String::new(), self.info().root)];
        while let Some((parent, folder)) = folders.pop() {
            let listing = self.list_all(folder).unwrap();
            skipped += listing.skipped.len();
            for entry in listing.entries {
                let path = format!("{parent}/{}", entry.name);
                folders.extend((entry.kind == EntryKind::Directory).then(|| (path.clone(), entry.id)));
                found.push((path, entry));
            }
        }
        (found, skipped)
    }

    /// Panics unless all of it can be read.
    fn tree(&mut self) -> Tree {
        let (entries, skipped) = self.entries();
        assert_eq!(skipped, 0);
        let mut tree = Tree::new();
        for (path, entry) in entries {
            let content = (entry.kind == EntryKind::File).then(|| self.content(entry.id).unwrap());
            assert_eq!(entry.size, content.as_ref().map_or(0, Vec::len) as u64, "{path}");
            assert!(tree.insert(path, content).is_none(), "{} is listed twice", entry.name);
        }
        tree
    }
}

impl<F: FileSystem> Files for F {}

/// What a folder of the host holds.
pub fn tree_of_folder(root: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![String::new()]);
    while let Some(parent) = folders.pop() {
        for entry in root.join(format!(".{parent}")).read_dir().unwrap().map(|entry| entry.unwrap()) {
            let path = format!("{parent}/{}", entry.file_name().to_str().unwrap());
            let is_folder = entry.file_type().unwrap().is_dir();
            folders.extend(is_folder.then(|| path.clone()));
            tree.insert(path, (!is_folder).then(|| std::fs::read(entry.path()).unwrap()));
        }
    }
    tree
}
