//! Keeps known secrets out of everything that leaves the node.

use std::cmp::Reverse;
use std::io::{self, Write};

use regex::bytes::Regex;
use url::Url;

/// Hiding a shorter text would garble test names and messages.
pub const SHORTEST_SECRET: usize = 8;
const MASK: &[u8] = b"[redacted]";

#[derive(Clone)]
pub struct Secrets {
    /// Longest first, so that a secret that starts with another is hidden whole.
    spellings: Vec<String>,
    finder: Regex,
}

impl Secrets {
    /// Each is also known by its single lines, and as JSON spells it.
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Result<Self, regex::Error> {
        let mut spellings = Vec::new();
        for secret in secrets {
            for part in secret.lines().chain([secret.as_str()]).map(str::trim) {
                let json = serde_json::Value::from(part).to_string();
                spellings.extend([part, &json[1..json.len() - 1]].map(str::to_owned));
            }
        }
        spellings.retain(|spelling| spelling.len() >= SHORTEST_SECRET);
        spellings.sort_by_cached_key(|spelling| (Reverse(spelling.len()), spelling.clone()));
        spellings.dedup();
        let matches_nothing = r"\b\B".to_owned();
        let patterns: Vec<_> = spellings.iter().map(|text| regex::escape(text)).chain([matches_nothing]).collect();
        Ok(Self { finder: Regex::new(&patterns.join("|"))?, spellings })
    }

    pub fn hide_in(&self, text: &str) -> String {
        String::from_utf8_lossy_owned(self.finder.replace_all(text.as_bytes(), MASK).into_owned())
    }

    /// Where the first secret could start whose end has not arrived yet.
    fn undecided_from(&self, bytes: &[u8]) -> usize {
        let longest = self.spellings.first().map_or(0, String::len);
        let is_opening = |rest: &[u8]| {
            self.spellings.iter().any(|spelling| spelling.len() > rest.len() && spelling.as_bytes().starts_with(rest))
        };
        (bytes.len().saturating_sub(longest)..bytes.len()).find(|&at| is_opening(&bytes[at..])).unwrap_or(bytes.len())
    }
}

/// The credentials in an address such as `https://user:password@host`.
pub fn credentials_in(address: &str) -> Vec<String> {
    let Some(url) = Url::parse(address).ok().filter(|url| url.scheme().starts_with("http")) else { return Vec::new() };
    match url.password() {
        Some(password) => vec![format!("{}:{password}@", url.username()), password.to_owned()],
        None => vec![url.username().to_owned()],
    }
}

/// Passes bytes on at once, except for an end that could be the start of a secret.
pub struct Redactor<'a, W> {
    secrets: &'a Secrets,
    output: W,
    held: Vec<u8>,
}

impl<'a, W: Write> Redactor<'a, W> {
    pub fn new(secrets: &'a Secrets, output: W) -> Self {
        Self { secrets, output, held: Vec::new() }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.output.write_all(&self.secrets.finder.replace_all(&self.held, MASK))?;
        Ok(self.output)
    }
}

impl<W: Write> Write for Redactor<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend(bytes);
        let (mut clean, mut rest) = (Vec::new(), self.held.as_slice());
        loop {
            let undecided = self.secrets.undecided_from(rest);
            let Some(secret) = self.secrets.finder.find(rest).filter(|secret| secret.start() < undecided) else {
                clean.extend(&rest[..undecided]);
                self.held = rest[undecided..].to_vec();
                return self.output.write_all(&clean).map(|()| bytes.len());
            };
            clean.extend([&rest[..secret.start()], MASK].concat());
            rest = &rest[secret.end()..];
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn secrets(texts: &[&str]) -> Secrets {
        Secrets::new(texts.iter().map(ToString::to_string)).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_way_of_cutting_a_stream_lets_a_secret_through(text in "(abababab|abab|cc|a|b| ){0,20}", size in 1..12_usize) {
            let secrets = secrets(&["abababab", "ababababcc", "ccababcc"]);
            let mut redactor = Redactor::new(&secrets, Vec::new());
            for chunk in text.as_bytes().chunks(size) {
                redactor.write_all(chunk).unwrap();
            }
            let streamed = String::from_utf8(redactor.finish().unwrap()).unwrap();
            prop_assert!(!streamed.contains("abababab") && !streamed.contains("ccababcc"));
            prop_assert_eq!(streamed, secrets.hide_in(&text));
        }
    }

    #[test]
    fn only_a_possible_secret_is_held_back() {
        let secrets = secrets(&["hunter2hunter2"]);
        let mut redactor = Redactor::new(&secrets, Vec::new());
        redactor.write_all(b"no line end, and hunt").unwrap();
        assert_eq!(redactor.output, b"no line end, and ");
    }

    #[test]
    fn a_secret_is_known_in_json_and_line_by_line() {
        let secrets = secrets(&["say \"friend\\", "first line\nsecond line\n"]);
        let json = serde_json::json!(["say \"friend\\", "first line\r\nsecond line"]).to_string();
        assert_eq!(secrets.hide_in(&json), r#"["[redacted]","[redacted]\r\n[redacted]"]"#);
    }

    #[test]
    fn an_address_keeps_all_but_its_credentials() {
        for (address, shown) in [
            ("https://bot:pw1234@host/r.git", "https://[redacted]host/r.git"),
            ("https://ghp_0123456789@host/r.git", "https://[redacted]@host/r.git"),
            ("ssh://buildmaster@host/r.git", "ssh://buildmaster@host/r.git"),
        ] {
            assert_eq!(Secrets::new(credentials_in(address)).unwrap().hide_in(address), shown);
        }
    }
}
