//! Makes a BitLocker volume, since no tool outside Windows does. The long tests have dislocker check it.

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes256};
use ccm::aead::AeadInOut;
use ccm::consts::{U12, U16};
use usbstack_derivation::{Derivation, Hash, Method};

use super::seals;
use super::walk::derive_once;

const SECTOR: usize = 512;
const MOVED: usize = 16 * SECTOR;
const ROOM: usize = 64 << 10;
/// The one method whose data this encrypts: XTS with AES-128.
pub const XTS: u16 = 0x8004;
const GUID: u128 = 0x3bd66749_292ed84a_8399f6a3_39e3d001;

fn datum(role: u16, kind: u16, body: &[&[u8]]) -> Vec<u8> {
    let body = body.concat();
    [[body.len() as u16 + 8, role, kind, 1].map(u16::to_le_bytes).as_flattened(), &body].concat()
}

fn wrapped(role: u16, wrapping: &[u8], method: u16, key: &[u8]) -> Vec<u8> {
    let (mut plain, nonce) = (datum(0, 1, &[&u32::from(method).to_le_bytes(), key]), [role as u8; 12]);
    let cipher = ccm::Ccm::<Aes256, U16, U12>::new_from_slice(wrapping).unwrap();
    let tag = cipher.encrypt_inout_detached(&nonce.into(), &[], plain.as_mut_slice().into()).unwrap();
    datum(role, 5, &[&nonce, &tag, &plain])
}

fn encrypt(key: &[u8], image: &mut [u8]) {
    let [data, tweaks] = [&key[..16], &key[16..32]].map(|key| Aes128::new_from_slice(key).unwrap());
    for (number, sector) in (0_u128..).zip(image.chunks_mut(SECTOR)) {
        let (blocks, mut first) = (sector.as_chunks_mut().0, number.to_le_bytes().into());
        tweaks.encrypt_block(&mut first);
        let mask = |blocks: &mut [[u8; 16]]| {
            blocks.iter_mut().fold(u128::from_le_bytes(first.into()), |tweak, block| {
                *block = (u128::from_le_bytes(*block) ^ tweak).to_le_bytes();
                (tweak << 1) ^ ((tweak >> 127) * 0x87)
            })
        };
        mask(blocks);
        data.encrypt_blocks(aes::Block::cast_slice_from_core_mut(blocks));
        mask(blocks);
    }
}

/// A volume whose plaintext starts with `plain`, if the method is [`XTS`]. BitLocker's own structures follow that.
pub fn volume(method: u16, password: &str, plain: &[u8]) -> Vec<u8> {
    let (master, own, salt) = ([1; 32], Vec::from_iter(0..if method == XTS { 32 } else { 64 }), [2; 16]);
    let mut image = [plain, &vec![0; 3 * ROOM], &plain[..MOVED]].concat();
    encrypt(&own, &mut image);

    let password = Vec::from_iter(password.encode_utf16().flat_map(u16::to_le_bytes));
    let password = Hash::Sha256.of(&[&Hash::Sha256.of(&[&password])]);
    let stretched = derive_once(&Derivation { method: Method::BitLocker, length: 32, salt: salt.into(), password });
    let protector =
        [datum(0, 3, &[&0x1001_u32.to_le_bytes(), &salt]), wrapped(0, &stretched.unwrap(), 0x2003, &master)];
    let copies = [0, 1, 2].map(|copy| ((plain.len() + copy * ROOM) as u64).to_le_bytes());
    let moved_to = ((image.len() - MOVED) as u64).to_le_bytes();
    let data = [
        datum(2, 8, &[&[3; 24], &[0, 0, 0, 0x20], &protector.concat()]),
        wrapped(3, &master, method, &own),
        datum(0xF, 0xF, &[&moved_to, &(MOVED as u64).to_le_bytes()]),
    ];
    let set_size = 48 + data.concat().len() as u32;
    let size = (64 + set_size as usize).next_multiple_of(16);
    let metadata: [&[u8]; 11] = [
        b"-FVE-FS-",
        &[size as u16 / 16, 2, 4, 4].map(u16::to_le_bytes).concat(),
        &(image.len() as u64).to_le_bytes(),
        &[0, (MOVED / SECTOR) as u32].map(u32::to_le_bytes).concat(),
        copies.as_flattened(),
        &moved_to,
        &[set_size, 1, 48, set_size].map(u32::to_le_bytes).concat(),
        &[4; 20],
        &u32::from(method).to_le_bytes(),
        &[0; 8],
        &data.concat(),
    ];
    let mut metadata = metadata.concat();
    metadata.resize(ROOM, 0);
    seals::bitlocker(&mut metadata);
    image[plain.len()..][..3 * ROOM].copy_from_slice(&metadata.repeat(3));

    let sectors = ((image.len() / SECTOR) as u32).to_le_bytes();
    image[..MOVED].fill(0);
    let pointers = [&GUID.to_be_bytes()[..], copies.as_flattened()].concat();
    let boot: [(usize, &[u8]); 4] =
        [(0, b"\xEB\x58\x90-FVE-FS-\0\x02\x08"), (32, &sectors), (160, &pointers), (510, &[0x55, 0xAA])];
    boot.into_iter().for_each(|(at, bytes)| image[at..][..bytes.len()].copy_from_slice(bytes));
    image
}
