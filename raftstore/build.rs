fn main() {
    protobuf_build::Builder::new().search_dir_for_protos("proto").includes(&["proto"]).generate();
}
