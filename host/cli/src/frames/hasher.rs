//! SHA-256 that goes on beside the work: hashing and writing in turn would be slower than a USB 3 stick.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use sha2::{Digest, Sha256};

/// Fewer bytes are hashed sooner than a thread starts.
const WORTH_A_THREAD: usize = 512 << 10;
const QUEUED_PIECES: usize = 2;

#[derive(Default)]
pub struct Hasher {
    own: Sha256,
    /// While there is one, it has the state.
    worker: Option<(SyncSender<Vec<u8>>, JoinHandle<Sha256>)>,
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        if self.worker.is_none() && bytes.len() < WORTH_A_THREAD {
            return self.own.update(bytes);
        }
        let (pieces, _) = self.worker.get_or_insert_with(|| {
            let ((sender, pieces), hash) = (sync_channel::<Vec<u8>>(QUEUED_PIECES), std::mem::take(&mut self.own));
            (sender, thread::spawn(move || pieces.iter().fold(hash, Sha256::chain_update)))
        });
        pieces.send(bytes.into()).expect("the worker ends only when this is dropped");
    }

    /// The hash in hex. A new one starts.
    pub fn finish(&mut self) -> String {
        if let Some((pieces, worker)) = self.worker.take() {
            drop(pieces);
            self.own = worker.join().expect("hashing does not panic");
        }
        hex::encode(self.own.finalize_reset())
    }
}
