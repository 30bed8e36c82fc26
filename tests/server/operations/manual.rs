//! The commands of the first-upload page work as they are written.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use crate::harness::{Repository, succeed};

#[test]
fn the_first_upload_page_works() {
    let blocks = include_str!("../../../docs/first-upload.md").split("```sh\n").skip(1);
    let commands: String = blocks.filter_map(|block| block.split("```").next()).collect();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let commands = commands.replace("cargo install --locked --path .", "").replace("127.0.0.1:8470", &address);

    let home = tempfile::tempdir().unwrap();
    let clone = Repository::init(&home.path().join("clone"));
    succeed(Command::new("cp").arg("-r").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/test-suites")).arg(&clone.0));
    clone.git(&["add", "."]);
    clone.commit("version", "1");

    let programs = Path::new(env!("CARGO_BIN_EXE_gfxboard-server")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-ec", &format!("trap 'kill $!; rm -f /tmp/gfxboard-$$.xml' EXIT\n{commands}")]).current_dir(&clone.0);
    shell.env_clear().env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    let said = succeed(shell.env("HOME", home.path()).env("GFXBOARD_LISTEN", &address));
    assert!(said.contains(&format!("http://{address}/runs/3")), "{said}");
}
