//! The log viewer.

use std::io::Write;

use crate::harness::Board;

on_both_databases!(a_log_opens_at_its_tests_failure, a_page_of_any_log_is_small);

async fn a_log_opens_at_its_tests_failure(board: Board) {
    let filler = "compiling a kernel\n".repeat(30_000);
    let log =
        format!("error: harmless\n[ RUN ] t1\n[ RUN ] t2\n{filler}[ FAILED ] t10\n\x1b[31m[ FAILED ]\x1b[m t1\nend");
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(log.as_bytes()).unwrap();
    board.upload_with_log("", ".FC", packed.finish().unwrap()).await;

    let open = async |query: &str| board.get(&format!("/api/v1/runs/1/log?{query}")).await.json(200);
    for (query, line) in [("test=t1", 30_005), ("test=t2", 3), ("", 1), ("after=1", 30_004), ("find=END", 30_006)] {
        assert_eq!(open(query).await["found"], line, "{query}");
    }
    let end = open("end=true").await;
    assert_eq!(end["lines"][398]["spans"][0]["colour"], "red");
    assert!(end["next_line"].is_null() && open("line=99999").await["found"].is_null());

    let from_windows = "\u{feff}one\r\nFAIL: t0\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    board.upload_with_log("", "F", from_windows.collect::<Vec<_>>()).await;
    let excerpt = board.get("/api/v1/runs/2/log").await.json(200);
    assert_eq!((&excerpt["found"], &excerpt["lines"][0]["spans"][0]["text"]), (&2.into(), &"one".into()));
}

async fn a_page_of_any_log_is_small(board: Board) {
    for log in ["<".repeat(500) + "\n", "\x1b[31m<\x1b[35m>".repeat(90) + "\n", "x".repeat(2000), String::new()] {
        let run = board.upload_with_log("", ".", log.repeat(500)).await;
        let page = board.get(&format!("/runs/{}/log?line=100", run["id"])).await.text(200);
        assert!(page.len() < 300_000, "{} bytes", page.len());
    }
}
