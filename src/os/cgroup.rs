//! The memory limit of a container or a batch job, which the kernel enforces by killing.

use std::fs;
use std::path::Path;

/// The lowest limit on this process's control group and those above it, in bytes.
pub fn memory_limit() -> Option<usize> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    lowest_limit(&groups, Path::new("/sys/fs/cgroup"))
}

/// The bytes that this process could have now, without swapping and within that limit. `None` where the
/// system does not say.
pub fn free_memory() -> Option<usize> {
    let figures = fs::read_to_string("/proc/meminfo").ok()?;
    let line = figures
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let kibibytes: usize = line.split_whitespace().next()?.parse().ok()?;
    Some((kibibytes << 10).min(memory_limit().unwrap_or(usize::MAX)))
}

/// `groups` has a line `ID:CONTROLLERS:PATH` for each hierarchy. A container may see only its own
/// group, mounted as the root, so that the lower parts of the path do not exist.
fn lowest_limit(groups: &str, mounted_at: &Path) -> Option<usize> {
    let hierarchies = || {
        groups
            .lines()
            .filter_map(|line| line.split_once(':')?.1.split_once(':'))
    };
    let version_1 = hierarchies()
        .find(|(controllers, _)| controllers.split(',').any(|name| name == "memory"))
        .map(|(_, group)| (mounted_at.join("memory"), group, "memory.limit_in_bytes"));
    let version_2 = || {
        let (_, group) = hierarchies().find(|(controllers, _)| controllers.is_empty())?;
        Some((mounted_at.into(), group, "memory.max"))
    };
    let (root, group, file) = version_1.or_else(version_2)?;
    Path::new(group.trim_start_matches('/'))
        .ancestors()
        .filter_map(|group| fs::read_to_string(root.join(group).join(file)).ok())
        .filter_map(|limit| limit.trim().parse().ok())
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("job/memory.max", "100\n"),
            ("job/step/memory.max", "max\n"),
            ("job/step/task/memory.max", "300\n"),
            ("memory/memory.limit_in_bytes", "900\n"),
            ("memory/job/memory.limit_in_bytes", "200\n"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        for (groups, want) in [
            ("0::/job/step/task\n", Some(100)),
            ("0::/\n", None),
            ("5:cpu:/\n4:blkio,memory:/job\n0::/job\n", Some(200)),
            ("4:memory:/docker/not-visible\n", Some(900)),
            ("", None),
        ] {
            assert_eq!(lowest_limit(groups, root.path()), want, "{groups}");
        }
    }
}
