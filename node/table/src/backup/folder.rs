//! The folder of one backup.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::io::Read;
use std::os::unix::fs::DirBuilderExt;

use cluster_config::TableId;

use super::file::{self, FileReader, FileWriter, remove, sync_folder};
use super::manifest::FileName;
use super::{BlockReader, BlockWriter, Location, Manifest, StoredFile};
use crate::catalog::Image;
use crate::{Code, Result};

pub(super) const MANIFEST: &str = "manifest";
const IMAGE_EXTENSION: &str = "json";
const ROWS_EXTENSION: &str = "rows";

/// A restore takes the image and the manifest to the meta group in one entry.
const JSON_BYTES_MAX: u64 = raftstore::COMMAND_BYTES_MAX as u64 * 3 / 8;

#[derive(Clone)]
pub struct Folder(pub Location);

/// Writing.
impl Folder {
    /// Makes the folder, and its first file.
    pub fn begin(&self, image: &Image) -> Result<StoredFile> {
        let json = serde_json::to_vec(image).expect("catalog types have plain keys");
        if json.len() as u64 > JSON_BYTES_MAX {
            let mib = JSON_BYTES_MAX >> 20;
            let message = format!("The tenant's definitions and scripts take more than {mib} MiB");
            return Err(Code::TOO_LARGE.error(message));
        }
        self.create()?;
        self.write(FileName::unique("tenant", IMAGE_EXTENSION), &json)
    }

    fn create(&self) -> Result<()> {
        let path = self.0.path();
        let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
        let mut parents = path.ancestors().skip(1).take(missing.max(1));
        (DirBuilder::new().recursive(true).mode(0o700).create(path))
            .and_then(|()| parents.try_for_each(|parent| fs::File::open(parent)?.sync_all()))
            .map_err(|error| self.0.failure("create", &error))
    }

    fn write(&self, name: FileName, bytes: &[u8]) -> Result<StoredFile> {
        let mut file = FileWriter::create(&self.0, name)?;
        file.write(bytes)?;
        file.finish()
    }

    /// `image` is the file that another node began the backup with.
    pub fn create_rows(
        &self,
        image: &StoredFile,
        table: TableId,
        partition: usize,
    ) -> Result<BlockWriter> {
        self.check_is_shared(image)?;
        let name = FileName::unique(&format!("{table}-p{partition}"), ROWS_EXTENSION);
        FileWriter::create(&self.0, name).and_then(BlockWriter::new)
    }

    fn check_is_shared(&self, file: &StoredFile) -> Result<()> {
        FileReader::open(&self.0, file).map(drop).map_err(|error| match error.code {
            Code::BAD_BACKUP => error.code.error(format!(
                "{error}, though it has been written. Every node must see the same folder at \
                 that path"
            )),
            _ => error,
        })
    }

    /// Safe to repeat, also by two nodes at once: both write the same manifest.
    pub fn finish(&self, manifest: &Manifest) -> Result<()> {
        manifest.files().try_for_each(|file| self.check_is_shared(file))?;
        self.remove_all_but(&manifest.files().map(|file| file.name.as_str()).collect())?;
        let draft = self.write(FileName::unique(MANIFEST, "draft"), &manifest.encode())?;
        let (draft, target) = (self.0.child(draft.name.as_str()), self.0.child(MANIFEST));
        fs::rename(draft.path(), target.path()).map_err(|error| target.failure("write", &error))?;
        sync_folder(&self.0)
    }

    /// Leaves an empty folder, so that a restore does not take an older backup for the latest.
    pub fn empty(&self) -> Result<()> {
        self.create()?;
        remove(&self.0.child(MANIFEST))?;
        self.remove_all_but(&BTreeSet::new())
    }

    fn remove_all_but(&self, kept: &BTreeSet<&str>) -> Result<()> {
        let is_data = |name: &str| {
            matches!(name.rsplit_once('.'), Some((_, IMAGE_EXTENSION | ROWS_EXTENSION)))
        };
        let mut strays = names_in(&self.0)?;
        strays.retain(|name| is_data(name) && !kept.contains(name.as_str()));
        strays.iter().try_for_each(|name| remove(&self.0.child(name)))
    }
}

/// Reading.
impl Folder {
    /// Checks that the manifest and the image agree, and that each file is there with its size.
    pub fn open(&self) -> Result<(Manifest, Image)> {
        let location = self.0.child(MANIFEST);
        let mut bytes = Vec::new();
        let read = file::open(&location)?.0.take(JSON_BYTES_MAX).read_to_end(&mut bytes);
        read.map_err(|error| location.failure("read", &error))?;
        let manifest = Manifest::decode(&bytes).map_err(|fault| location.damage(fault))?;
        manifest.files().try_for_each(|file| FileReader::open(&self.0, file).map(drop))?;

        let length = manifest.tenant.bytes.min(JSON_BYTES_MAX) as usize;
        let json = FileReader::open(&self.0, &manifest.tenant)?.read(length)?;
        let image = serde_json::from_slice::<Image>(&json).map_err(|error| error.to_string());
        let image = image.and_then(|image| image.check(&manifest.tablets).map(|()| image));
        let location = self.0.child(manifest.tenant.name.as_str());
        Ok((manifest, image.map_err(|fault| location.damage(format!("is not usable: {fault}")))?))
    }

    pub fn open_rows(&self, file: &StoredFile) -> Result<BlockReader> {
        FileReader::open(&self.0, file).and_then(BlockReader::new)
    }

    /// Reads the smallest files whole, as far as `bytes_max` goes.
    pub fn verify(&self, manifest: &Manifest, mut bytes_max: u64) -> Result<()> {
        let mut files = Vec::from_iter(manifest.tablets.iter().map(|copy| &copy.file));
        files.sort_by_key(|file| file.bytes);
        for file in files {
            let Some(left) = bytes_max.checked_sub(file.bytes) else { break };
            bytes_max = left;
            let mut blocks = self.open_rows(file)?;
            while blocks.read()?.is_some() {}
        }
        Ok(())
    }
}

/// Those that are text, as all of a backup's are.
pub(super) fn names_in(folder: &Location) -> Result<Vec<String>> {
    let names = fs::read_dir(folder.path()).and_then(|entries| {
        let names = entries.map(|entry| Ok(entry?.file_name().into_string().ok()));
        names.filter_map(Result::transpose).collect()
    });
    names.map_err(|error| folder.failure("read", &error))
}
