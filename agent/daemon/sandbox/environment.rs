//! The variables that a job inherits. The daemon's others, whatever they hold, never reach it.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gfxboard::model::Trust;
use gfxboard::suite::Variable;

use crate::daemon::redact::{self, SHORTEST_SECRET};
use crate::daemon::tool::Variables;

/// Variables that name files or lists of folders, which the sandbox therefore has to show.
const PATHS: [&str; 13] = [
    "CMAKE_PREFIX_PATH",
    "CPATH",
    "CUDA_HOME",
    "CUDA_PATH",
    "HIP_PATH",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "PATH",
    "PKG_CONFIG_PATH",
    "PYTHONPATH",
    "ROCM_PATH",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];
const PLAIN: [&str; 11] =
    ["CC", "CFLAGS", "CPPFLAGS", "CXX", "CXXFLAGS", "LANG", "LC_ALL", "LDFLAGS", "LOGNAME", "TZ", "USER"];
const PROXIES: [&str; 6] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];
/// What the programs in a `bin` folder need from beside it. The rest, as in `~/.cargo`, can hold credentials.
const BESIDE_BIN: [&str; 5] = ["include", "lib", "lib64", "libexec", "pyvenv.cfg"];

pub struct Inheritance {
    for_all: Variables,
    for_trusted: Variables,
    /// The values that must not appear in logs.
    pub secrets: Vec<String>,
}

impl Inheritance {
    pub fn read(passed: &[Variable], secret: &[Variable]) -> Result<Self> {
        let for_all = present(PATHS.into_iter().chain(PLAIN).chain(passed.iter().map(Variable::as_str)));
        let for_trusted = present(PROXIES.into_iter().chain(secret.iter().map(Variable::as_str)));
        let mut secrets: Vec<_> =
            PROXIES.iter().filter_map(|name| env::var(name).ok()).flat_map(|it| redact::credentials_in(&it)).collect();
        for name in secret {
            let value =
                env::var(name.as_str()).ok().with_context(|| format!("--secret names {name}: set it to text"))?;
            ensure!(
                value.trim().len() >= SHORTEST_SECRET,
                "the secret {name} is too short to hide in logs; it needs {SHORTEST_SECRET} characters"
            );
            secrets.push(value);
        }
        Ok(Self { for_all, for_trusted, secrets })
    }

    pub fn variables(&self, trust: Trust) -> Variables {
        let mut variables = self.for_all.clone();
        match trust {
            Trust::Trusted => variables.extend(self.for_trusted.clone()),
            Trust::Untrusted => variables.retain(|name, _| !self.for_trusted.contains_key(name)),
        }
        variables
    }

    /// The places where the variables say that tools are.
    pub fn tool_paths(&self) -> Vec<PathBuf> {
        let lists = PATHS.iter().filter_map(|name| self.for_all.get(OsStr::new(name)));
        let mut paths: Vec<_> = lists.flat_map(env::split_paths).collect();
        let prefixes = paths.iter().filter(|path| path.ends_with("bin")).filter_map(|bin| bin.parent());
        let beside: Vec<_> = prefixes.flat_map(|prefix| BESIDE_BIN.map(|name| prefix.join(name))).collect();
        paths.extend(beside);
        paths
    }
}

fn present<'a>(names: impl Iterator<Item = &'a str>) -> Variables {
    names.filter_map(|name| Some((name.into(), env::var_os(name)?))).collect()
}
