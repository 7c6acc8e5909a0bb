//! Generates Rust from `.proto` files in a build script, with no `protoc`.
//!
//! raft-proto builds with the crate of this name on crates.io, which needs a `protoc` 3.x and
//! bundles none for Apple silicon, among others. The workspace patches this crate in for it, so
//! the builder has exactly the methods that raft-proto's build script calls. Ebb's own build
//! scripts use it too.
//!
//! The result is `OUT_DIR/protos/mod.rs`, with a module for each file.

use std::fs;
use std::path::{Path, PathBuf};

use protobuf_codegen_pure::{Codegen, Customize};

const LENIENT_ENUM_READ: &str = "::protobuf::rt::read_proto3_enum_with_unknown_fields_into(";

#[derive(Default)]
pub struct Builder {
    protos: Vec<PathBuf>,
    includes: Vec<PathBuf>,
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn search_dir_for_protos(&mut self, dir: &str) -> &mut Self {
        println!("cargo::rerun-if-changed={dir}");
        let entries = fs::read_dir(dir).expect("the proto folder is readable");
        let paths = entries.map(|entry| entry.expect("the proto folder is readable").path());
        self.protos.extend(paths.filter(|path| path.extension().is_some_and(|e| e == "proto")));
        self.protos.sort();
        self
    }

    pub fn includes(&mut self, dirs: &[impl AsRef<Path>]) -> &mut Self {
        self.includes.extend(dirs.iter().map(|dir| dir.as_ref().to_owned()));
        self
    }

    /// Changes nothing: the generator carries Google's definitions inside it.
    pub fn include_google_protos(&mut self) -> &mut Self {
        self
    }

    pub fn generate(&self) {
        let out_dir = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR for build scripts");
        let out_dir = Path::new(&out_dir).join("protos");
        fs::create_dir_all(&out_dir).expect("OUT_DIR is writable");
        Codegen::new()
            .out_dir(&out_dir)
            .includes(&self.includes)
            .inputs(&self.protos)
            .customize(Customize { carllerche_bytes_for_bytes: Some(true), ..Default::default() })
            .run()
            .expect("the proto files are valid");

        let mut modules = String::new();
        for name in self.protos.iter().filter_map(|proto| proto.file_stem()?.to_str()) {
            let file = out_dir.join(format!("{name}.rs"));
            let code = fs::read_to_string(&file).expect("the generator wrote a file for each");
            let code: Vec<String> = code.lines().map(refuse_unknown_enum_values).collect();
            fs::write(&file, code.join("\n")).expect("OUT_DIR is writable");
            modules += "#[allow(warnings, clippy::all, clippy::pedantic, clippy::restriction)]\n";
            modules += &format!("pub mod {name};\n");
        }
        fs::write(out_dir.join("mod.rs"), modules).expect("OUT_DIR is writable");
    }
}

/// The generated code reads an unknown enum value as variant 0. In Raft that would turn a newer
/// node's message into a call to campaign, so the read becomes an error.
fn refuse_unknown_enum_values(line: &str) -> String {
    let Some((indent, arguments)) = line.split_once(LENIENT_ENUM_READ) else {
        return line.to_owned();
    };
    let field = arguments.split(", ").nth(2).and_then(|field| field.strip_prefix("&mut "));
    let field = field.expect("the third argument is the field");
    format!(
        "{indent}if wire_type != ::protobuf::wire_format::WireTypeVarint {{ \
         return Err(::protobuf::rt::unexpected_wire_type(wire_type)); }} {field} = is.read_enum()?;"
    )
}
