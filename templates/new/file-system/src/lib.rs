//! A read-only file system. Its first sector has a signature and a name, and the rest of the disk is that file.
//!
//! This is only the parser. Ids, lookups, paging, caches and reads come from `usbstack-read-only-fs`.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use usbstack_read_only_fs::{About, Content, Data, File, Name, Node, PageCache, Parser, Runs, Slot, damaged};
use usbstack_storage::names::Features;
use usbstack_storage::{Attributes, Disk, Result, Times};

const SIGNATURE: &[u8] = b"ONEFILE1";
const HEADER: u64 = 512;

usbstack_read_only_fs::driver!(Driver = Reader);

pub struct Reader<D: Disk> {
    cache: PageCache<D>,
    name: Vec<u8>,
}

/// What a name points at. In a real format, this is an inode's number or a record's place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Root,
    File,
}

impl<D: Disk> Parser for Reader<D> {
    type Disk = D;
    type Target = Target;
    type Folder = ();
    type Map = ();

    fn is_own(cache: &mut PageCache<D>) -> Result<bool> {
        Ok(cache.peek(0, SIGNATURE.len())?.is_some_and(|found| found == SIGNATURE))
    }

    fn mount(mut cache: PageCache<D>) -> Result<(Self, About<Target>)> {
        let header: [u8; HEADER as usize] = cache.get(0)?;
        let name = Vec::from_iter(header[SIGNATURE.len()..].iter().copied().take_while(|byte| *byte != 0));
        if name.is_empty() {
            return Err(damaged("its file has no name"));
        }
        log::debug!("the file is called {}", String::from_utf8_lossy(&name));
        let about = About {
            format: "onefile".into(),
            label: String::new(),
            serial: 0,
            root: Target::Root,
            cluster_size: HEADER as u32,
            capacity: cache.info().size,
            dirty: false,
            features: Features::CASE_SENSITIVE,
            ignores_case: false,
        };
        Ok((Self { cache, name }, about))
    }

    fn disk(&mut self) -> &mut impl Disk<Transfer = D::Transfer> {
        self.cache.disk()
    }

    fn free_space(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn node(&mut self, target: Target) -> Result<Node<()>> {
        let content = match target {
            Target::Root => Content::Folder(0),
            Target::File => {
                // Say only where the bytes are. They then go to the reader without passing through this component.
                let mut runs = Runs::default();
                runs.push(Some(HEADER), self.cache.info().size - HEADER)?;
                Content::File(File { size: runs.size(), data: Data::Runs(runs) })
            }
        };
        Ok(Node { attributes: Attributes::READ_ONLY, times: Times::default(), content, streams: Vec::new() })
    }

    fn open_folder(&mut self, _key: u64) -> Result<()> {
        Ok(())
    }

    fn slot(&mut self, _folder: &mut (), position: u64) -> Option<Slot<Target>> {
        (position == 0)
            .then(|| Slot { name: Ok(Some(Name { bytes: self.name.clone(), target: Target::File })), next: 1 })
    }
}
