//! Shell completions for either binary.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

pub fn print<Arguments: CommandFactory>(shell: Shell) -> io::Result<()> {
    let mut command = Arguments::command();
    command.set_bin_name(command.get_name().to_owned());
    command.build();
    let mut script = Vec::new();
    shell.try_generate(&command, &mut script)?;
    io::stdout().write_all(&script)
}
