//! Random strings that prove who someone is.

use sha2::{Digest, Sha256};

/// It has neither `Debug` nor `Display`, so that it cannot slip into a log.
pub struct Secret(String);

impl Secret {
    /// The prefix lets people and secret scanners tell what they have found.
    pub fn generate(prefix: &str) -> anyhow::Result<Self> {
        let mut random = [0; 24];
        getrandom::fill(&mut random)?;
        Ok(Self(format!("{prefix}{}", hex::encode(random))))
    }

    pub fn presented(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// What is stored. A secret of 192 random bits needs no salt and no slow hash.
    pub fn hash(&self) -> Vec<u8> {
        Sha256::digest(&self.0).to_vec()
    }
}
