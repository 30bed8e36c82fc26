//! Installing, running, moving and upgrading a server, and what happens when things go wrong around it.

mod cluster;
mod copies;
mod faults;
mod formats;
mod fuzz;
mod manual;
mod populated;
mod removal;
mod routes;
mod seaweed;
mod serving;
mod tls;

const DAY: i64 = 24 * 60 * 60;
