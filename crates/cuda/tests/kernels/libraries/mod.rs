//! NVIDIA's libraries, or their mocks beside the stand-in. The environment chooses them once, so each test here starts
//! this program again for some others. Those that make sense only then are ignored otherwise.

mod fourier;
mod settings;

use std::env;
use std::path::Path;
use std::process::Command;

use crate::harness::GPU;

#[track_caller]
fn again(filter: &str, variables: &[(&str, &str)]) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([filter, "--include-ignored"]).env_remove("TENON_CUDA_USE").env_remove("TENON_CUDA_TF32");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let [report, complaints] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success() && !report.contains(" 0 passed"), "{report}{complaints}");
}

#[test]
fn cublaslt_gives_the_same_products() {
    again("product::matmul::", &[("TENON_CUDA_USE", "cublaslt")]);
}

#[test]
fn cudnn_gives_the_same_convolutions() {
    again("product::convolution::", &[("TENON_CUDA_USE", "cudnn")]);
}

#[test]
fn cufft_gives_the_same_transforms() {
    again("libraries::fourier::", &[("TENON_CUDA_USE", "cufft")]);
}

#[test]
fn tf32_needs_a_library_and_consent() {
    again("settings::f32_is_rounded", &[("TENON_CUDA_USE", "cublaslt, cudnn"), ("TENON_CUDA_TF32", "1")]);
    again("settings::f32_is_exact", &[("TENON_CUDA_USE", "cublaslt,cudnn")]);
    again("settings::f32_is_exact", &[("TENON_CUDA_TF32", "1")]);
}

#[test]
fn no_library_is_used_unasked() {
    again("settings::a_transform_goes_to_the_host", &[]);
}

#[test]
fn a_misspelled_library_is_refused() {
    again("settings::the_name_is_unknown", &[("TENON_CUDA_USE", "cublas")]);
}

#[test]
fn a_missing_library_is_refused() {
    tenon_cuda::open(GPU).unwrap();
    let only_nvrtc = tempfile::tempdir().unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let nvrtc = maps.lines().find(|line| line.contains("/libnvrtc.so")).unwrap();
    for entry in Path::new(&nvrtc[nvrtc.find('/').unwrap()..]).parent().unwrap().read_dir().unwrap().flatten() {
        if entry.file_name().to_string_lossy().starts_with("libnvrtc") {
            std::os::unix::fs::symlink(entry.path(), only_nvrtc.path().join(entry.file_name())).unwrap();
        }
    }
    let folders = ("TENON_CUDA_LIBRARIES", only_nvrtc.path().to_str().unwrap());
    again("settings::none_loads", &[("TENON_CUDA_USE", "cublaslt,cudnn,cufft"), folders]);
}
