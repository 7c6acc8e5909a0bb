fn main() -> std::process::ExitCode {
    ebb::main(raftstore::Seams::default())
}
