//! The blocks of BGZF, the gzip variant of BAM and bgzip. Each can be inflated on its own.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use noodles::bgzf;

use super::error::{FileError, Result, damaged, require};

/// A gzip header with an extra field, in which BGZF stores the block's size.
pub const MAGIC: [u8; 4] = [0x1f, 0x8b, 8, 4];
/// The empty block that ends every file.
pub const END_OF_FILE: &[u8] = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";

const HEADER_SIZE: usize = 18;
const MAX_BLOCK_SIZE: usize = 1 << 16;

/// Consecutive whole blocks, as they are stored.
#[derive(Default)]
pub struct Blocks {
    pub stored: Vec<u8>,
    pub inflated_size: usize,
}

impl Blocks {
    /// Replaces these blocks by the next ones of `file`: about `size` bytes of them, and none at its end.
    pub fn read(&mut self, file: &mut File, size: usize) -> Result<()> {
        self.stored.clear();
        self.inflated_size = 0;
        file.take(size.max(MAX_BLOCK_SIZE) as u64).read_to_end(&mut self.stored)?;
        let mut end = 0;
        while let Some(header) = self.stored[end..].first_chunk() {
            let Some(block) = self.stored[end..].get(..stored_size(header)?) else { break };
            self.inflated_size += inflated_size(block)?;
            end += block.len();
        }
        require(end > 0 || self.stored.is_empty(), FileError::Truncated)?;
        file.seek_relative(end as i64 - self.stored.len() as i64)?;
        self.stored.truncate(end);
        Ok(())
    }

    /// Inflates the blocks into `buffer`, which grows as needed, and verifies their checksums.
    pub fn inflate<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        // Where there is room for the largest block, noodles inflates in place and saves a copy.
        buffer.resize(buffer.len().max(self.inflated_size + MAX_BLOCK_SIZE), 0);
        let (mut reader, mut filled) = (bgzf::io::Reader::new(&self.stored[..]), 0);
        while filled < self.inflated_size {
            filled += reader.read(&mut buffer[filled..])?;
        }
        Ok(&buffer[..filled])
    }
}

/// Where each block starts, as in a `.gzi` file, and the size of the inflated file.
pub fn index(mut file: File) -> Result<(bgzf::gzi::Index, u64)> {
    let (size, mut stored, mut inflated) = (file.metadata()?.len(), 0, 0);
    let (mut header, mut trailer, mut starts) = ([0; HEADER_SIZE], [0; 4], Vec::new());
    while stored < size {
        starts.push((stored, inflated));
        file.read_exact(&mut header)?;
        stored += stored_size(&header)? as u64;
        file.seek(SeekFrom::Start(stored - trailer.len() as u64))?;
        file.read_exact(&mut trailer)?;
        inflated += inflated_size(&trailer)? as u64;
    }
    Ok((starts.into(), inflated))
}

fn stored_size(header: &[u8; HEADER_SIZE]) -> Result<usize> {
    let size = usize::from(u16::from_le_bytes([header[16], header[17]])) + 1;
    let valid = header.starts_with(&MAGIC) && size > HEADER_SIZE;
    valid.then_some(size).ok_or_else(|| damaged("a compressed block has no valid header"))
}

/// The last four bytes of a block hold its size after inflating.
fn inflated_size(block: &[u8]) -> Result<usize> {
    let size = block.last_chunk().map(|size| u32::from_le_bytes(*size) as usize);
    size.filter(|&size| size <= MAX_BLOCK_SIZE).ok_or_else(|| damaged("a compressed block has no valid size"))
}
