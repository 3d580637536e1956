//! Seeded random operations, each checked against a model.

use std::rc::Rc;

use fastrand::Rng;
use usbstack_storage::{EntryKind, ErrorKind, FileSystem, Form, Payload, Result, Times, Timestamp};

use crate::volumes::{Files, Tree};

/// Few enough to collide, in both cases, and from one slot to the most that a name can take.
const STEMS: [&str; 8] =
    ["a", "README.TXT", "note.txt", "Long name 1.jpeg", "Long name 2.jpeg", "été", "写真 🙂", "дом"];
const MAX_DEPTH: usize = 3;

/// What a power cut must leave: a file with one of these contents.
#[derive(Clone)]
pub struct Promise {
    /// `None` once it has been moved, when it may be under any name that it has had.
    pub path: Option<String>,
    pub contents: Vec<Rc<[u8]>>,
    /// Where the file is in the model.
    current: String,
}

/// Starts from an empty volume, and fills at most a few hundred times `max_write` bytes of it.
pub struct Workload {
    rng: Rng,
    max_write: usize,
    tree: Tree,
    promises: Vec<Promise>,
    /// A file was extended since the last flush, so FAT may not have all of it yet.
    extended: bool,
}

fn within(path: &str, top: &str) -> bool {
    path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Checks the outcome, and says whether the operation was meant to succeed.
#[track_caller]
fn expect<T>(result: Result<T>, refusal: Option<ErrorKind>) -> bool {
    let error = result.err();
    assert_eq!(error.as_ref().map(|error| error.kind), refusal, "{error:?}");
    refusal.is_none()
}

impl Workload {
    pub fn new(seed: u64, max_write: usize) -> Self {
        Self { rng: Rng::with_seed(seed), max_write, tree: Tree::new(), promises: Vec::new(), extended: false }
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// What must survive a cut during the last step, or after it.
    pub fn promises(&self) -> &[Promise] {
        &self.promises
    }

    /// Takes `steps` steps, with a flush now and then and at the end.
    pub fn run(&mut self, fs: &mut impl FileSystem, steps: usize) {
        for _ in 0..steps {
            self.step(fs);
            if self.rng.u8(..30) == 0 {
                self.flush(fs);
            }
        }
        self.flush(fs);
    }

    pub fn flush(&mut self, fs: &mut impl FileSystem) {
        fs.flush().unwrap();
        let promise = |(path, content): (&String, &Option<Vec<u8>>)| {
            Some(Promise {
                path: Some(path.clone()),
                contents: vec![content.as_deref()?.into()],
                current: path.clone(),
            })
        };
        self.promises = self.tree.iter().filter_map(promise).collect();
        self.extended = false;
    }

    pub fn step(&mut self, fs: &mut impl FileSystem) {
        let file = self.pick(|_, content| content.is_some());
        match (self.rng.u8(..20), file, self.pick(|_, _| true)) {
            (0..5, Some(file), _) => self.write(fs, &file),
            (5..7, Some(file), _) => self.resize(fs, &file),
            (7, Some(file), _) => self.read(fs, &file),
            (8..12, _, Some(path)) => self.rename(fs, &path),
            (12..14, _, Some(path)) => self.remove(fs, &path),
            (14, _, Some(path)) => self.touch(fs, &path),
            (15..18, file, _) => self.copy(fs, file),
            _ => self.create(fs),
        }
    }

    fn pick(&mut self, keep: impl Fn(&str, &Option<Vec<u8>>) -> bool) -> Option<String> {
        let paths: Vec<_> = self.tree.iter().filter(|(path, content)| keep(path, content)).collect();
        self.rng.choice(paths).map(|(path, _)| path.clone())
    }

    fn new_path(&mut self) -> String {
        let folder = self.pick(|path, content| content.is_none() && path.matches('/').count() < MAX_DEPTH);
        let folder = folder.filter(|_| self.rng.u8(..4) > 0).unwrap_or_default();
        let stem = STEMS[self.rng.usize(..STEMS.len())];
        let name = match self.rng.u8(..8) {
            0 => stem.to_uppercase(),
            1 => format!("{}{stem}", "x".repeat(self.rng.usize(..=255 - stem.len()))),
            2..5 => format!("{}{stem}", self.rng.u8(..)),
            _ => stem.into(),
        };
        format!("{folder}/{name}")
    }

    /// The path that has this name, in any case.
    fn holder(&self, path: &str) -> Option<String> {
        self.tree.keys().find(|other| other.len() == path.len() && other.to_uppercase() == path.to_uppercase()).cloned()
    }

    fn has_children(&self, path: &str) -> bool {
        self.tree.keys().any(|other| other != path && within(other, path))
    }

    /// A length that is often a whole number of blocks.
    fn length(&mut self) -> usize {
        let most = self.max_write >> self.rng.u8(..6);
        let length = self.rng.usize(..=most);
        if self.rng.u8(..3) == 0 { length / 512 * 512 } else { length }
    }

    fn bytes(&mut self) -> Vec<u8> {
        let mut bytes = vec![0; self.length()];
        self.rng.fill(&mut bytes);
        bytes
    }

    /// A file that is changed in place is promised nothing until the next flush.
    fn changed(&mut self, file: &str) -> &mut Vec<u8> {
        self.promises.retain(|promise| promise.current != file);
        self.tree.get_mut(file).unwrap().as_mut().unwrap()
    }

    fn create(&mut self, fs: &mut impl FileSystem) {
        let (path, is_file) = (self.new_path(), self.rng.bool());
        let kind = if is_file { EntryKind::File } else { EntryKind::Directory };
        if expect(fs.make(&path, kind), self.holder(&path).map(|_| ErrorKind::Exists)) {
            self.tree.insert(path, is_file.then(Vec::new));
        }
    }

    fn copy(&mut self, fs: &mut impl FileSystem, file: Option<String>) {
        let path = file.filter(|_| self.rng.bool()).unwrap_or_else(|| self.new_path());
        let (holder, content) = (self.holder(&path), self.bytes());
        if holder.as_ref().is_none_or(|holder| self.tree[holder].is_some()) {
            fs.put(&path, &content).unwrap();
            holder.inspect(|holder| self.replaced(holder, &path, Some(&content)));
            self.tree.insert(path, Some(content));
        }
    }

    /// The name must keep the old file or the new one.
    fn replaced(&mut self, old: &str, new: &str, content: Option<&[u8]>) {
        self.tree.remove(old);
        for promise in self.promises.iter_mut().filter(|promise| promise.current == old) {
            promise.contents.extend(content.map(Rc::from));
            promise.current = new.into();
        }
    }

    fn write(&mut self, fs: &mut impl FileSystem, file: &str) {
        let (entry, bytes) = (fs.resolve(file).unwrap(), self.bytes());
        let size = entry.size as usize;
        let offset = [size, self.rng.usize(..=size), size + self.length()][self.rng.usize(..3)];
        fs.write(entry.id, offset as u64, &Payload::copy_of(&bytes)).unwrap();
        if !bytes.is_empty() {
            let content = self.changed(file);
            content.resize(size.max(offset + bytes.len()), 0);
            content[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
    }

    fn resize(&mut self, fs: &mut impl FileSystem, file: &str) {
        let (entry, size) = (fs.resolve(file).unwrap(), self.length());
        fs.set_size(entry.id, size as u64).unwrap();
        self.extended |= size as u64 > entry.size;
        self.changed(file).resize(size, 0);
    }

    fn read(&mut self, fs: &mut impl FileSystem, file: &str) {
        let (id, length) = (fs.resolve(&file.to_uppercase()).unwrap().id, self.length() + 1);
        let content = self.tree[file].as_ref().unwrap();
        let offset = self.rng.usize(..=content.len());
        let data = fs.read_data(id, offset as u64, length as u32, Form::Lines, &[]).unwrap();
        assert!(data.len() <= length && data.is_empty() == (offset == content.len()), "{file}");
        assert!(content[offset..].starts_with(&data) && fs.content(id).unwrap() == *content, "{file}");
    }

    fn touch(&mut self, fs: &mut impl FileSystem, path: &str) {
        let seconds = self.rng.i64(200_000_000..2_000_000_000) * 2;
        let modified = Some(Timestamp { seconds, nanoseconds: 0, utc_offset: None });
        let before = fs.resolve(path).unwrap();
        fs.set_times(before.id, Times { modified, ..Times::default() }).unwrap();
        assert_eq!(fs.stat(before.id).unwrap().times, Times { modified, ..before.times });
    }

    fn remove(&mut self, fs: &mut impl FileSystem, path: &str) {
        let id = fs.resolve(path).unwrap().id;
        if expect(fs.remove(id), self.has_children(path).then_some(ErrorKind::NotEmpty)) {
            self.tree.remove(path);
            self.promises.retain(|promise| promise.current != path);
            expect(fs.resolve(path), Some(ErrorKind::NotFound));
        }
    }

    fn rename(&mut self, fs: &mut impl FileSystem, from: &str) {
        let to = self.pick(|_, _| true).filter(|_| self.rng.u8(..4) == 0).unwrap_or_else(|| self.new_path());
        let (replace, (folder, name)) = (self.rng.u8(..4) > 0, to.rsplit_once('/').unwrap());
        let (target, content) = (self.holder(&to).filter(|holder| holder != from), self.tree[from].clone());
        let refusal = match target.as_ref().map(|target| (target, content.is_some(), self.tree[target].is_some())) {
            Some(_) if !replace => Some(ErrorKind::Exists),
            Some((_, true, false)) => Some(ErrorKind::IsADirectory),
            Some((_, false, true)) => Some(ErrorKind::NotADirectory),
            Some((target, ..)) if self.has_children(target) => Some(ErrorKind::NotEmpty),
            _ => within(folder, from).then_some(ErrorKind::InvalidArgument),
        };
        let (id, folder) = (fs.resolve(from).unwrap().id, fs.resolve(folder).unwrap().id);
        let result = fs.rename(id, folder, name, replace);
        if !expect(result.clone(), refusal) {
            return;
        }
        assert_eq!(result, fs.resolve(&to));
        if let Some(target) = target {
            self.promises.retain(|promise| !self.extended || promise.current != target);
            self.replaced(&target, &to, content.as_deref());
        }
        let moved: Vec<_> = self.tree.extract_if(.., |path, _| within(path, from)).collect();
        self.tree.extend(moved.into_iter().map(|(path, content)| (path.replacen(from, &to, 1), content)));
        for promise in self.promises.iter_mut().filter(|promise| within(&promise.current, from)) {
            (promise.path, promise.current) = (None, promise.current.replacen(from, &to, 1));
        }
    }
}
