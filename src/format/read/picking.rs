//! Where the path of an argument ends, and the name of a member begins. Either may hold colons.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::format::files::names::without_gz;
use crate::format::formats::{Format, Holds};
use crate::net::is_url;

/// `PATH:NAME`, unless a file of that whole name exists.
pub fn split_member(path: &Path) -> Option<(&Path, &str)> {
    if let Some(url) = path.to_str().filter(|word| is_url(word)) {
        let colon = colon_of_member(url)?;
        return Some((Path::new(&url[..colon]), &url[colon + 1..]));
    }
    let bytes = path.as_os_str().as_bytes();
    if !bytes.contains(&b':') || path.symlink_metadata().is_ok() {
        return None;
    }
    memchr::memchr_iter(b':', bytes).find_map(|colon| {
        let collection = Path::new(OsStr::from_bytes(&bytes[..colon]));
        (collection == Path::new("-") || collection.exists())
            .then_some((collection, str::from_utf8(&bytes[colon + 1..]).ok()?))
    })
}

/// Asking whether each beginning of a URL exists would be slow, so its text decides.
fn colon_of_member(url: &str) -> Option<usize> {
    let after_scheme = url.find("://")? + 3;
    let path = after_scheme + url[after_scheme..].find('/')?;
    let query = url
        .find('?')
        .filter(|&at| at > path && url.starts_with(['h', 'H']));
    let format_before = |end: usize| Format::of_input(without_gz(Path::new(&url[path..end])));
    let ends_a_name = |&end: &usize| format_before(end).is_some() || url[..end].ends_with('/');

    let end = query.unwrap_or(url.len());
    let mut colons = url[path..end].match_indices(':').map(|it| path + it.0);
    let in_query = || {
        let has_members = format_before(end).is_none_or(|it| it.holds != Holds::Tensor);
        let last_parameter = url.rfind(['?', '&']).filter(|_| has_members)?;
        Some(last_parameter + url[last_parameter..].find(':')?)
    };
    match query {
        Some(_) => in_query(),
        None => (colons.clone().find(ends_a_name)).or(colons.next().filter(|_| !ends_a_name(&end))),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_colon_in_a_url_begins_a_member_only_after_a_name() {
        for (url, member) in [
            ("http://host:80/m.npz:a:b", Some("a:b")),
            ("http://u:p@host:80/m.npy", None),
            ("s3://b/12:00/m.npy", None),
            ("s3://b/12:00/m.h5:g/x.npy", Some("g/x.npy")),
            ("s3://b/12:00/:x", Some("x")),
            ("s3://b/dumps:layer/w", Some("layer/w")),
            ("hf://lab/net@v2:ids", Some("ids")),
            ("https://host/m.npy?signature=a:b", None),
            ("https://host/m.npz?until=12:00&signature=a:b", Some("b")),
        ] {
            assert_eq!(
                super::split_member(url.as_ref()).map(|it| it.1),
                member,
                "{url}"
            );
        }
    }
}
