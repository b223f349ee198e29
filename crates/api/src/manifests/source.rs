//! Files, folders and standard input, as text.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::InputError;

const MOST_BYTES: u64 = 1 << 30;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

#[derive(Clone, Debug)]
pub struct Source {
    /// What errors call it.
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads UTF-8, or UTF-16 that has a byte order mark. The path `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        if path == Path::new("-") {
            return Self::decode("standard input".into(), io::stdin());
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > MOST_BYTES) {
            return Err(too_large(&name));
        }
        Self::decode(name, file)
    }

    fn decode(name: String, bytes: impl Read) -> Result<Self, InputError> {
        let mut text = String::new();
        let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        match decoder.take(MOST_BYTES + 1).read_to_string(&mut text) {
            Ok(length) if length as u64 > MOST_BYTES => Err(too_large(&name)),
            Ok(_) => Ok(Self { name, text }),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(InputError::new("this is not UTF-8 text: save it as UTF-8").in_file(&name))
            }
            Err(error) => Err(unreadable(&name, &error)),
        }
    }
}

/// The path itself, or for a folder the YAML and JSON files in and below it, in order of name. Hidden ones are left out.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let name = path.display().to_string();
    let mut files = Vec::new();
    collect(path, &mut BTreeSet::new(), &mut files).map_err(|error| unreadable(&name, &error))?;
    if files.is_empty() {
        return Err(InputError::new("this folder has no .yaml, .yml or .json file").in_file(&name));
    }
    files.sort();
    Ok(files)
}

fn collect(folder: &Path, visited: &mut BTreeSet<PathBuf>, files: &mut Vec<PathBuf>) -> io::Result<()> {
    // A link may lead back to a folder that has been read.
    if !visited.insert(folder.canonicalize()?) {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if path.is_dir() {
            collect(&path, visited, files)?;
        } else if path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known))) {
            files.push(path);
        }
    }
    Ok(())
}

fn unreadable(name: &str, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}")).in_file(name)
}

fn too_large(name: &str) -> InputError {
    InputError::new("this is over the limit of 1 GiB: split it").in_file(name)
}
