//! What can be wrong with a file. The messages are for the end user, and follow the file's name.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("the file is truncated; copy it again, or wait until it is completely written")]
    Truncated,
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("this is not a BAM or CRAM file")]
    NotAlignments,
    #[error("this is CRAM {0}, and only CRAM 3 is read; convert it with samtools view")]
    CramVersion(u8),
    #[error("a CRAM file needs the FASTA that it was compressed against; give it with --fasta")]
    ReferenceMissing,
    #[error("it has reads on {0}, which the FASTA lacks; give the FASTA that it was compressed against")]
    ReferenceLacks(String),
    #[error("the FASTA's bases differ from those that this CRAM file was compressed against")]
    ReferenceDiffers,
    #[error("this is not a FASTA file: it does not start with '>'")]
    NotFasta,
    #[error("it was compressed with gzip; unpack it, or compress it with bgzip instead")]
    PlainGzip,
    #[error("sequence {0} is empty, or its lines differ in length")]
    UnevenLines(usize),
    #[error(transparent)]
    Other(#[from] crate::Error),
}

pub type Result<T> = std::result::Result<T, FileError>;

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Self>() {
            Ok(ours) => ours,
            Err(error) if error.raw_os_error().is_some() => Self::Unreadable(error),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Self::Truncated,
            Err(error) => damaged(error),
        }
    }
}

impl FileError {
    /// The same error as the rest of the crate states it.
    pub fn into_error(self) -> crate::Error {
        match self {
            Self::Other(error) => error,
            error => crate::Error::Invalid(error.to_string()),
        }
    }
}

pub fn damaged(cause: impl ToString) -> FileError {
    FileError::Damaged(cause.to_string())
}

pub fn require(holds: bool, otherwise: FileError) -> Result<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}
