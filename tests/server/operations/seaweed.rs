//! A real S3-compatible object store on loopback.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command};

use object_store::ObjectStoreExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::eventually;

pub const BUCKET: &str = "s3://gfxboard/results";

pub struct SeaweedFs {
    /// What leads a client to it, and to nothing else.
    pub variables: Vec<(String, String)>,
    process: Child,
    folder: TempDir,
}

impl SeaweedFs {
    pub async fn start() -> Self {
        let (folder, mut weed) = (TempDir::new().unwrap(), Command::new("weed"));
        weed.args(["server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        weed.args(["-master.volumeSizeLimitMB=16", "-volume.max=32", "-s3.port.iceberg=0"]);
        weed.args(["-dir=.", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]).current_dir(&folder);
        let sockets =
            ["s3", "master", "volume", "filer"].map(|part| [".port", ".port.grpc"].map(|port| part.to_owned() + port));
        let sockets: Vec<_> =
            sockets.iter().flatten().map(|name| (name, TcpListener::bind("127.0.0.1:0").unwrap())).collect();
        let endpoint = format!("http://{}", sockets[0].1.local_addr().unwrap());
        weed.args(sockets.into_iter().map(|(name, socket)| format!("-{name}={}", socket.local_addr().unwrap().port())));

        let keys = [("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test-secret")];
        let log = File::create(folder.path().join("log")).unwrap();
        let process = weed.envs(keys).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let variables = keys.into_iter().chain([("AWS_ENDPOINT", &*endpoint), ("AWS_ALLOW_HTTP", "true")]);
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let store = Self { variables, process, folder };

        // The first write makes the bucket.
        let configure = |client: AmazonS3Builder, (name, value): &(String, String)| {
            client.with_config(name.to_lowercase().parse::<AmazonS3ConfigKey>().unwrap(), value)
        };
        let client = store.variables.iter().fold(AmazonS3Builder::new().with_url(BUCKET), configure).build().unwrap();
        eventually(async || client.put(&"ready".into(), "yes".into()).await.ok()).await;
        store
    }

    pub fn kill(&self) {
        kill_process(Pid::from_child(&self.process), Signal::KILL).unwrap();
    }
}

impl Drop for SeaweedFs {
    fn drop(&mut self) {
        self.kill();
        self.process.wait().unwrap();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
            log.lines().rev().take(10).for_each(|line| eprintln!("{line}"));
        }
    }
}
