//! Someone else's parser, the `exfat` crate, behind the `volume` interface.
//!
//! It is an example, for fresh images only: see `docs/composing.md` for what that crate gets wrong.

mod reader;
mod tree;

use exfat::{ExFat, OpenError};
use usbstack_storage::{Block, Disk, ErrorKind, FormatOptions, OpenOptions, Result, Selector, Volume, VolumeInfo};

use reader::{Reader, explain};
pub use tree::Tree;

pub struct ExfatBasic<B>(pub B);

fn refuse<T>() -> Result<T> {
    Err(ErrorKind::ReadOnly.because("exfat-basic cannot write"))
}

impl<B: Block> Volume for ExfatBasic<B> {
    type FileSystem = Tree<B::Disk>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        if options.write {
            return refuse();
        }
        for info in self.0.list_disks(selector)? {
            let disk = self.0.open(info.id, options)?;
            let info = disk.info();
            match ExFat::open(Reader::new(disk)) {
                Err(OpenError::NotExFat) => {}
                Err(error) => return Err(explain(&error)),
                // The crate tells nothing more of a volume than its label.
                Ok(volume) => {
                    let info = VolumeInfo {
                        format: "exFAT".into(),
                        label: volume.volume_label().unwrap_or_default().into(),
                        serial: 0,
                        root: tree::ROOT,
                        cluster_size: info.block_size,
                        capacity: info.size,
                        max_file_size: u64::MAX,
                        dirty: false,
                        disk: info,
                    };
                    return Tree::new(info, volume.into_iter().collect());
                }
            }
        }
        Err(ErrorKind::Unrecognized.because("exfat-basic finds no exFAT volume here"))
    }

    fn format(&self, _: Selector, options: &FormatOptions) -> Result<()> {
        if options.format == "exfat" {
            return refuse();
        }
        Err(ErrorKind::Unrecognized.because(format!("exfat-basic does not know {}", options.format)))
    }
}
