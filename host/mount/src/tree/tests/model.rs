//! Random work on a few names, against a model.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::*;

#[derive(Default)]
struct Model {
    names: BTreeMap<String, Ino>,
    files: BTreeMap<Ino, Vec<u8>>,
    open: Vec<Ino>,
}

impl Model {
    fn step(&mut self, mounted: &mut Mounted, rng: &mut Rng) {
        // Names of several lengths make the volume move entries and use their slots again.
        let [text, other] = [(); 2].map(|()| "n".repeat(1 + 9 * rng.usize(..6)));
        let open = rng.choice(&self.open).copied();
        match (rng.u8(..8), self.names.get(&text).copied(), open) {
            (0 | 1, None, _) => {
                let ino = mounted.start(ROOT, &text, b"");
                assert!(self.files.insert(ino, Vec::new()).is_none(), "two files have one number");
                self.names.insert(text, ino);
                self.open.push(ino);
            }
            (0, Some(_), _) => {
                let spelling = if rng.bool() { text.to_uppercase() } else { text.clone() };
                mounted.remove(ROOT, name(&spelling), PID).unwrap();
                self.names.remove(&text);
            }
            (1, Some(ino), _) => {
                mounted.mv(&text, &other).unwrap();
                self.names.remove(&text);
                self.names.insert(other, ino);
            }
            (2, Some(ino), _) => {
                mounted.open(ino, false).unwrap();
                self.open.push(ino);
            }
            (3, _, Some(_)) => mounted.release(self.open.swap_remove(rng.usize(..self.open.len()))),
            (4 | 5, _, Some(ino)) => {
                let (file, data) = (self.files.get_mut(&ino).unwrap(), noise(rng.u64(..), rng.usize(1..9000)));
                let offset = if rng.bool() { file.len() } else { rng.usize(..20_000) };
                mounted.write(ino, offset as u64, &data).unwrap();
                file.resize(file.len().max(offset + data.len()), 0);
                file[offset..][..data.len()].copy_from_slice(&data);
            }
            (6, _, Some(ino)) => {
                let size = rng.usize(..20_000);
                mounted.resize(ino, size as u64).unwrap();
                self.files.get_mut(&ino).unwrap().resize(size, 0);
            }
            (_, _, Some(ino)) => assert!(mounted.bytes(ino, 0, 1 << 20).unwrap() == self.files[&ino]),
            _ => {}
        }
        if rng.u8(..10) == 0 {
            mounted.tend(Instant::now() + Duration::from_secs(1));
        }
        self.files.retain(|ino, _| {
            let wanted = self.open.contains(ino) || self.names.values().any(|named| named == ino);
            mounted.forget(*ino, (!wanted).into());
            wanted
        });
        assert!(mounted.names(ROOT).unwrap().iter().eq(self.names.keys()));
    }
}

#[test]
fn random_work_agrees_with_a_model_and_leaves_no_inode_behind() {
    for seed in 0..6 {
        let (mut mounted, mut model, mut rng) = (Mounted::new(), Model::default(), Rng::with_seed(seed));
        (0..500).for_each(|_| model.step(&mut mounted, &mut rng));
        model.open.iter().for_each(|ino| mounted.release(*ino));
        model.files.keys().for_each(|ino| mounted.forget(*ino, 1));
        while mounted.tend(Instant::now() + Duration::from_secs(1)) {}
        assert_eq!(mounted.nodes.sizes(), [1, 1, 0], "seed {seed}");
        let mut mounted = mounted.remount();
        assert!(mounted.names(ROOT).unwrap().iter().eq(model.names.keys()), "seed {seed}");
        for (text, ino) in &model.names {
            assert!(mounted.contents(text) == model.files[ino], "seed {seed}");
        }
    }
}
