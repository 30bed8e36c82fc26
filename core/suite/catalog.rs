//! Finding definitions: the built-in ones, and the operator's own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use include_dir::{Dir, include_dir};

use super::{Definition, Origin};
use crate::model::SuiteName;

static BUILT_IN: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/test-suites");

const FILE_NAME: &str = "suite.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is not a valid suite definition: {cause}", path.display())]
    Invalid { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("{} and {} both define the suite {name}: rename or remove one", first.display(), second.display())]
    Duplicate { name: SuiteName, first: PathBuf, second: PathBuf },
}

/// The definitions that a server or an agent knows, by name.
#[derive(Debug, Clone, Default)]
pub struct Catalog(BTreeMap<SuiteName, Definition>);

impl Catalog {
    /// The built-in definitions and, in their place where names meet, each `NAME.toml` and `NAME/suite.toml` of a folder.
    pub fn load(extra_dir: Option<&Path>) -> Result<Self, LoadError> {
        let mut definitions = BTreeMap::new();
        for folder in BUILT_IN.dirs() {
            let path = folder.path().join(FILE_NAME);
            if let Some(text) = folder.get_file(&path).and_then(|file| file.contents_utf8()) {
                let definition = parse(text, &path, Origin::BuiltIn(folder))?;
                definitions.insert(definition.name.clone(), definition);
            }
        }
        for path in extra_dir.map(definition_files).transpose()?.unwrap_or_default() {
            let definition = Definition::read(&path)?;
            if let Some(Definition { name, origin: Origin::File(first), .. }) =
                definitions.insert(definition.name.clone(), definition)
            {
                return Err(LoadError::Duplicate { name, first, second: path });
            }
        }
        Ok(Self(definitions))
    }

    pub fn get(&self, name: &SuiteName) -> Option<&Definition> {
        self.0.get(name)
    }

    /// The definitions in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &Definition> {
        self.0.values()
    }
}

impl Definition {
    /// Reads a definition from a file, or from a folder's `suite.toml`.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let path = if path.is_dir() { &path.join(FILE_NAME) } else { path };
        let unreadable = |cause| LoadError::Unreadable { path: path.to_owned(), cause };
        let text = read_text(path).map_err(unreadable)?;
        parse(&text, path, Origin::File(std::path::absolute(path).map_err(unreadable)?))
    }
}

fn parse(text: &str, path: &Path, origin: Origin) -> Result<Definition, LoadError> {
    let definition =
        text.parse().map_err(|cause| LoadError::Invalid { path: path.to_owned(), cause: Box::new(cause) })?;
    Ok(Definition { origin, ..definition })
}

/// Reads a small file that a person wrote, however their editor saved it.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(MAX_FILE_BYTES);
    let text = io::read_to_string(DecodeReaderBytesBuilder::new().strip_bom(true).build(&mut file));
    if file.limit() == 0 { Err(io::Error::other("the file must be smaller than 1 MiB")) } else { text }
}

fn definition_files(folder: &Path) -> Result<Vec<PathBuf>, LoadError> {
    let unreadable = |cause| LoadError::Unreadable { path: folder.to_owned(), cause };
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let path = if entry.path().is_dir() { entry.path().join(FILE_NAME) } else { entry.path() };
        // Editors and archivers leave hidden copies beside a file.
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) && path.exists()
        {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suite(name: &str) -> String {
        format!("name = '{name}'\n[[test]]\nframework = 'junit'\nrun = '''\none\ntwo\n'''\n")
    }

    fn load(files: &[(&str, &[u8])]) -> Result<Catalog, LoadError> {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        Catalog::load(Some(folder.path()))
    }

    #[test]
    fn a_folder_holds_files_and_folders_and_other_things() {
        let (a, b) = (suite("a"), suite("b"));
        let files: [(_, &[u8]); _] =
            [("a.toml", a.as_bytes()), ("b/suite.toml", b.as_bytes()), ("._a.toml", b"\0"), ("c/notes.md", b"")];
        let catalog = load(&files).unwrap();
        let own = catalog.iter().filter(|definition| matches!(definition.origin, Origin::File(_)));
        assert_eq!(own.map(|definition| definition.name.as_str()).collect::<Vec<_>>(), ["a", "b"]);
    }

    #[test]
    fn two_files_cannot_define_one_suite() {
        let text = suite("a");
        let error = load(&[("a.toml", text.as_bytes()), ("copy.toml", text.as_bytes())]).unwrap_err();
        std::assert_matches!(error, LoadError::Duplicate { .. });
    }

    #[test]
    fn a_file_saved_on_windows_gives_the_same_commands() {
        let text = format!("\u{feff}{}", suite("a").replace('\n', "\r\n"));
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            let catalog = load(&[("a.toml", bytes)]).unwrap();
            assert_eq!(catalog.get(&"a".parse().unwrap()).unwrap().test_steps[0].run.as_str(), "one\ntwo");
        }
    }

    #[test]
    fn an_error_points_at_its_line() {
        let text = format!("{}case_timeout = 'soon'\n", suite("a"));
        let error = load(&[("a.toml", text.as_bytes())]).unwrap_err().to_string();
        assert!(error.contains("line 8") && error.contains("\"soon\" is not a time limit"), "{error}");
    }
}
