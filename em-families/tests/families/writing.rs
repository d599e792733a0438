//! Output files.

use std::{fs, io};

use em_families::files::{same_file, write_atomically};

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    fs::write(&path, "old").unwrap();
    let result =
        write_atomically(&path, |out| out.write_all(b"new").and(Err::<(), _>(io::Error::other("stop"))));
    assert!(result.is_err());
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn links_and_ordinary_permissions_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, new, link] = ["plain", "new", "link"].map(|name| folder.path().join(name));
    fs::write(&plain, "old").unwrap();
    std::os::unix::fs::symlink(&plain, &link).unwrap();
    for path in [&new, &link] {
        write_atomically(path, |out| out.write_all(b"new")).unwrap();
    }
    assert_eq!(fs::read(&plain).unwrap(), b"new");
    assert_eq!(fs::metadata(&new).unwrap().permissions(), fs::metadata(&plain).unwrap().permissions());
    assert!(same_file(&plain, &link) && !same_file(&plain, &new));
}

#[test]
fn a_read_only_file_is_kept() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut permissions = file.as_file().metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&file, permissions).unwrap();
    assert!(
        write_atomically(&file, |out| out.write_all(b"new")).unwrap_err().to_string().contains("read-only")
    );
    assert!(fs::read(&file).unwrap().is_empty());
}
