//! The GUID partition table (UEFI 2.10, section 5.3).

use std::ops::Range;

use usbstack_storage::{BLOCK_SIZES, Disk, Error, ErrorKind, Result};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::mbr;
use crate::table::{self, EFI_SYSTEM, Partition, Table};
use crate::unit::{Unit, blocks};

const SIGNATURE: [u8; 8] = *b"EFI PART";
const PRIMARY_LBA: u64 = 1;
/// 8,192 entries. Tools make 128.
const MAX_ARRAY_BYTES: u64 = 1 << 20;
/// 5.3.1: the least that a table may reserve.
pub const NEW_ARRAY_BYTES: u32 = 16 << 10;
const REVISION_1_0: u32 = 0x0001_0000;
/// Attribute bit 0: the platform needs this partition to work.
const REQUIRED: u64 = 1;
/// Attribute bits 62 and 63, which Microsoft defines: hidden, and not to be mounted unasked.
const HIDDEN_OR_NO_AUTOMOUNT: u64 = 0b11 << 62;

type Guid = [u8; 16];

/// A GUID as it is written, in the byte order of appendix A.
const fn guid(text: u128) -> Guid {
    let b = text.to_be_bytes();
    [b[3], b[2], b[1], b[0], b[5], b[4], b[7], b[6], b[8], b[9], b[10], b[11], b[12], b[13], b[14], b[15]]
}

const UNUSED: Guid = [0; 16];
const BASIC_DATA: Guid = guid(0xEBD0A0A2_B9E5_4433_87C0_68B6B72699C7);

/// The types that never hold a user's files. Any other may: the boot sector decides.
const ROLES: [(Guid, &str); 7] = [
    (guid(0xC12A7328_F81F_11D2_BA4B_00A0C93EC93B), EFI_SYSTEM),
    (guid(0x21686148_6449_6E6F_744E_656564454649), "BIOS boot"),
    (guid(0xBC13C2FF_59E6_4262_A352_B275FD6F7172), "boot loader"),
    (guid(0xE3C9E316_0B5C_4DB8_817D_F92DF00215AE), "Microsoft reserved"),
    (guid(0xDE94BBA4_06D1_4D40_A16A_BFD50179D6AC), "recovery"),
    (guid(0x426F6F74_0000_11AA_AA11_00306543ECAC), "Apple boot"),
    (guid(0x0657FD6D_A4AB_43C4_84E5_0933C84B4F4F), "swap"),
];

/// 5.3.2.
#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct Header {
    signature: [u8; 8],
    revision: U32,
    header_size: U32,
    header_crc32: U32,
    reserved: U32,
    my_lba: U64,
    alternate_lba: U64,
    first_usable_lba: U64,
    last_usable_lba: U64,
    disk_guid: Guid,
    partition_entry_lba: U64,
    number_of_partition_entries: U32,
    size_of_partition_entry: U32,
    partition_entry_array_crc32: U32,
}

/// 5.3.3. A table's entries may be longer.
#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct Entry {
    partition_type_guid: Guid,
    unique_partition_guid: Guid,
    starting_lba: U64,
    ending_lba: U64,
    attributes: U64,
    partition_name: [u8; 72],
}

/// A header that passed its checks, and the block that holds it.
struct HeaderBlock {
    header: Header,
    block: Vec<u8>,
}

/// The primary or the backup: a header and its entry array.
struct Replica {
    head: HeaderBlock,
    array: Vec<u8>,
}

fn damaged(fault: &str) -> Error {
    ErrorKind::Damaged.because(fault)
}

impl HeaderBlock {
    fn read<D: Disk>(unit: &mut Unit<D>, lba: u64) -> Result<Self> {
        let block = unit.read(lba, size_of::<Header>())?.unwrap_or_default();
        let header = Header::read_from_prefix(&block).ok().filter(|(header, _)| header.signature == SIGNATURE);
        let header = header.ok_or_else(|| damaged("is missing"))?.0;
        if !(size_of::<Header>()..=block.len()).contains(&(header.header_size.get() as usize)) {
            return Err(damaged("has an impossible header size"));
        }
        let mut head = Self { header, block };
        let stored = head.header.header_crc32;
        head.seal();
        if head.header.header_crc32 != stored {
            return Err(damaged("fails its header checksum"));
        }
        if head.header.my_lba != lba {
            return Err(damaged("belongs at another block"));
        }
        let entry_size = head.entry_size();
        if entry_size < size_of::<Entry>() || !entry_size.is_power_of_two() || head.array_bytes() > MAX_ARRAY_BYTES {
            return Err(damaged("has an impossible size or number of entries"));
        }
        Ok(head)
    }

    /// Puts the header in its block, with a checksum taken while that field is zero.
    fn seal(&mut self) {
        self.header.header_crc32 = U32::ZERO;
        self.block[..size_of::<Header>()].copy_from_slice(self.header.as_bytes());
        self.header.header_crc32 = crc32fast::hash(&self.block[..self.header.header_size.get() as usize]).into();
        self.block[..size_of::<Header>()].copy_from_slice(self.header.as_bytes());
    }

    fn entry_size(&self) -> usize {
        self.header.size_of_partition_entry.get() as usize
    }

    fn array_bytes(&self) -> u64 {
        u64::from(self.header.number_of_partition_entries.get()) * self.entry_size() as u64
    }
}

impl Replica {
    fn read<D: Disk>(unit: &mut Unit<D>, lba: u64) -> Result<Self> {
        let head = HeaderBlock::read(unit, lba)?;
        let array = unit.read(head.header.partition_entry_lba.get(), head.array_bytes() as usize)?;
        let replica = Self { head, array: array.ok_or_else(|| damaged("has its entries outside the disk"))? };
        if replica.head.header.partition_entry_array_crc32 != crc32fast::hash(replica.entry_bytes()) {
            return Err(damaged("fails the checksum of its entries"));
        }
        Ok(replica)
    }

    /// The backup is in the last block, unless the table was made for a smaller disk and copied here.
    fn read_backup<D: Disk>(unit: &mut Unit<D>) -> Result<Self> {
        let lba = match tolerate(HeaderBlock::read(unit, PRIMARY_LBA))? {
            Ok(primary) => primary.header.alternate_lba.get(),
            Err(_) => blocks(&unit.info) - 1,
        };
        Self::read(unit, lba)
    }

    /// With the backup comes what is wrong with the primary.
    fn read_either<D: Disk>(unit: &mut Unit<D>) -> Result<(Self, Option<Error>)> {
        let primary = match tolerate(Self::read(unit, PRIMARY_LBA))? {
            Ok(replica) => return Ok((replica, None)),
            Err(fault) => fault,
        };
        let backup = match tolerate(Self::read_backup(unit))? {
            Ok(replica) => return Ok((replica, Some(primary))),
            Err(fault) => fault,
        };
        Err(damaged(&match foreign_block_size(unit)? {
            Some(size) => format!(
                "the GPT was made for {size}-byte blocks, but this drive has {}-byte ones; use the adapter that made it",
                unit.info.block_size
            ),
            None => format!("the GPT {primary}, and its backup {backup}"),
        }))
    }

    fn entry_bytes(&self) -> &[u8] {
        &self.array[..self.head.array_bytes() as usize]
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        let slots = self.entry_bytes().chunks(self.head.entry_size());
        slots.filter_map(|slot| Some(Entry::ref_from_prefix(slot).ok()?.0))
    }

    fn set_type<D: Disk>(mut self, unit: &mut Unit<D>, index: usize, kind: Guid) -> Result<()> {
        let mut slots = self.array.chunks_mut(self.head.entry_size());
        if let Some(Ok((entry, _))) = slots.nth(index).map(Entry::mut_from_prefix) {
            entry.partition_type_guid = kind;
        }
        self.write(unit)
    }

    fn write<D: Disk>(mut self, unit: &mut Unit<D>) -> Result<()> {
        self.head.header.partition_entry_array_crc32 = crc32fast::hash(self.entry_bytes()).into();
        self.head.seal();
        unit.write(self.head.header.partition_entry_lba.get(), &self.array)?;
        unit.write(self.head.header.my_lba.get(), &self.head.block)?;
        unit.disk.flush()
    }
}

/// Sets apart, as the inner error, the faults that the other replica may not share.
fn tolerate<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::Device => Ok(Err(error.context("is unreadable"))),
        Err(error) if error.kind != ErrorKind::Damaged => Err(error),
        other => Ok(other),
    }
}

/// Some USB adapters change a disk's block size, which moves block 1.
fn foreign_block_size<D: Disk>(unit: &mut Unit<D>) -> Result<Option<u32>> {
    let largest = BLOCK_SIZES[BLOCK_SIZES.len() - 1] as usize;
    let start = tolerate(unit.read(0, largest + SIGNATURE.len()))?.ok().flatten().unwrap_or_default();
    let has_header = |size: &u32| start.get(*size as usize..).is_some_and(|block| block.starts_with(&SIGNATURE));
    Ok(BLOCK_SIZES.into_iter().filter(|&size| size != unit.info.block_size).find(has_header))
}

/// A partition's number is its place in the array, counted from 1.
pub fn read<D: Disk>(unit: &mut Unit<D>) -> Result<Table> {
    let (replica, fault) = Replica::read_either(unit)?;
    let warnings = Vec::from_iter(fault.map(|fault| format!("the GPT {fault}, so its backup is used")));
    let used =
        |entry: &Entry| entry.partition_type_guid != UNUSED && entry.starting_lba.get() <= entry.ending_lba.get();
    let partitions = replica.entries().enumerate().filter(|(_, entry)| used(entry)).map(|(index, entry)| {
        let by_type = ROLES.iter().find(|(guid, _)| *guid == entry.partition_type_guid).map(|(_, role)| *role);
        Partition {
            number: index as u32 + 1,
            span: entry.starting_lba.get()..entry.ending_lba.get().saturating_add(1),
            role: by_type.or((entry.attributes.get() & REQUIRED != 0).then_some("system")),
            hidden: entry.attributes.get() & HIDDEN_OR_NO_AUTOMOUNT != 0,
            entry: table::Entry::Gpt { index },
        }
    });
    let header = &replica.head.header;
    let before = 0..header.first_usable_lba.get().max(PRIMARY_LBA + 1);
    let after = header.last_usable_lba.get().saturating_add(1)..u64::MAX;
    Ok(Table { partitions: partitions.collect(), reserved: vec![before, after], unreadable: None, warnings })
}

/// 5.3.2: the backup is updated first, so that one replica is whole at every moment.
pub fn set_basic_data<D: Disk>(unit: &mut Unit<D>, index: usize) -> Result<()> {
    if Replica::read_either(unit)?.0.entries().nth(index).is_none_or(|entry| entry.partition_type_guid == BASIC_DATA) {
        return Ok(());
    }
    match (tolerate(Replica::read(unit, PRIMARY_LBA))?, tolerate(Replica::read_backup(unit))?) {
        (Ok(primary), Ok(backup)) => {
            [backup, primary].into_iter().try_for_each(|replica| replica.set_type(unit, index, BASIC_DATA))
        }
        (Err(fault), _) | (_, Err(fault)) => {
            Err(damaged(&format!("cannot set the partition's type: one copy of the GPT {fault}; repair it with gdisk")))
        }
    }
}

/// Writes a table with one data partition. Its two GUIDs are made from `random`.
pub fn create<D: Disk>(unit: &mut Unit<D>, span: Range<u64>, random: &[u8; 32]) -> Result<()> {
    // RFC 9562, 5.4: version 4.
    let random_guid =
        |bytes: [u8; 16]| guid(u128::from_be_bytes(bytes) & !(0xF << 76 | 0b11 << 62) | 4 << 76 | 0b10 << 62);
    let (halves, _) = random.as_chunks();
    let entry = Entry {
        partition_type_guid: BASIC_DATA,
        unique_partition_guid: random_guid(halves[0]),
        starting_lba: span.start.into(),
        ending_lba: (span.end - 1).into(),
        ..Entry::new_zeroed()
    };
    let mut array = entry.as_bytes().to_vec();
    array.resize(NEW_ARRAY_BYTES as usize, 0);
    let (last, array_blocks) = (blocks(&unit.info) - 1, u64::from(NEW_ARRAY_BYTES / unit.info.block_size));
    for (my_lba, alternate_lba, array_lba) in
        [(last, PRIMARY_LBA, last - array_blocks), (PRIMARY_LBA, last, PRIMARY_LBA + 1)]
    {
        let header = Header {
            signature: SIGNATURE,
            revision: REVISION_1_0.into(),
            header_size: (size_of::<Header>() as u32).into(),
            my_lba: my_lba.into(),
            alternate_lba: alternate_lba.into(),
            first_usable_lba: (PRIMARY_LBA + 1 + array_blocks).into(),
            last_usable_lba: (last - array_blocks - 1).into(),
            disk_guid: random_guid(halves[1]),
            partition_entry_lba: array_lba.into(),
            number_of_partition_entries: (NEW_ARRAY_BYTES / size_of::<Entry>() as u32).into(),
            size_of_partition_entry: (size_of::<Entry>() as u32).into(),
            ..Header::new_zeroed()
        };
        let head = HeaderBlock { header, block: vec![0; unit.info.block_size as usize] };
        Replica { head, array: array.clone() }.write(unit)?;
    }
    mbr::protect_gpt(unit)
}
