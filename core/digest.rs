//! Digests of streams.

use std::io::{self, Read};

use digest_io::IoWrapper;
use sha2::{Digest, Sha256};

pub fn sha256(mut content: impl Read) -> io::Result<[u8; 32]> {
    let mut digest = IoWrapper(Sha256::new());
    io::copy(&mut content, &mut digest)?;
    Ok(digest.0.finalize().into())
}
