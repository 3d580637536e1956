use serde::{Deserialize, Serialize};

use crate::content::scramble;

const LARGEST_FILE: u64 = 16 << 10;

/// A folder of folders of small files.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tree {
    pub files: u64,
    pub per_folder: u64,
}

impl Tree {
    pub fn name(self) -> String {
        format!("tree-{}-by-{}", self.files, self.per_folder)
    }

    /// Each folder's name, with the name and size of each of its files.
    pub fn folders(self) -> impl Iterator<Item = (String, impl Iterator<Item = (String, u64)>)> {
        (0..self.files).step_by(self.per_folder as usize).map(move |first| {
            let numbers = first..self.files.min(first + self.per_folder);
            (format!("Folder {first:05}"), numbers.map(|number| (format!("Document {number:05}.dat"), size(number))))
        })
    }

    pub fn bytes(self) -> u64 {
        (0..self.files).map(size).sum()
    }
}

fn size(number: u64) -> u64 {
    1 + scramble(number + 1) % LARGEST_FILE
}
