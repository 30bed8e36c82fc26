//! What the agent signs in with, which nothing that it starts may see.

pub const VARIABLES: [&str; 2] = ["GFXBOARD_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"];
