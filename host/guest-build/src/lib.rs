//! Builds the workspace's components from a build script.
//!
//! A component is a `[[bin]]` with `required-features = ["component"]`. The feature gates only that
//! binary, so the package's library still links into native and monolithic builds.
//! A file `driver.toml` beside its manifest is the description that makes it a driver of the catalogue.

#![deny(missing_docs)]

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{MetadataCommand, Package};
use wasm_encoder::{CustomSection, Section};

const TARGET: &str = "wasm32-unknown-unknown";
const PROFILE: &str = "guest";
const DESCRIPTION: &str = "driver.toml";
const DESCRIPTION_SECTION: &str = "usbstack-driver";
const FEATURE: &str = "component";

/// Builds each component whose package lies under `folder`, a path from the workspace's root.
/// `$OUT_DIR/components.rs` is then a `&[(&str, &[u8])]` of their names and bytes, and
/// `$OUT_DIR/descriptions.rs` a `&[(&str, &str)]` of the drivers' names and descriptions.
pub fn build(folder: &str) -> Result<()> {
    require_target()?;
    let metadata = MetadataCommand::new().no_deps().exec()?;
    let root = &metadata.workspace_root;
    for input in [folder, "components", "wit", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input));
    }
    let in_folder = |package: &&Package| package.manifest_path.starts_with(root.join(folder));
    let packages: Vec<_> = metadata.packages.iter().filter(in_folder).filter(|p| components(p).count() > 0).collect();

    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    // The outer cargo holds the lock on its own folder. This one sits beside its profiles, so that they share it.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("guests");
    compile(&packages, &target_dir)?;

    let mut names: Vec<_> =
        packages.iter().flat_map(|&package| components(package).map(move |name| (name, package))).collect();
    names.sort_unstable_by_key(|(name, _)| *name);
    let (mut table, mut descriptions) = (String::from("&[\n"), String::from("&[\n"));
    for (name, package) in names {
        let file = format!("{name}.wasm");
        let component = out.join(&file);
        let description = package.manifest_path.with_file_name(DESCRIPTION);
        encode(&target_dir.join(TARGET).join(PROFILE).join(&file), description.as_ref(), &component)
            .with_context(|| format!("cannot make a component of {name}"))?;
        writeln!(table, "({name:?}, include_bytes!({component:?})),")?;
        if description.exists() {
            writeln!(descriptions, "({name:?}, {:?}),", fs::read_to_string(description)?)?;
        }
    }
    fs::write(out.join("descriptions.rs"), descriptions + "]")?;
    Ok(fs::write(out.join("components.rs"), table + "]")?)
}

fn components(package: &Package) -> impl Iterator<Item = &str> {
    let targets = package.targets.iter().filter(|target| target.is_bin() && target.required_features == [FEATURE]);
    targets.map(|target| target.name.as_str())
}

fn require_target() -> Result<()> {
    let rustc = env::var_os("RUSTC").context("RUSTC is not set")?;
    let output = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    ensure!(
        Path::new(String::from_utf8(output.stdout)?.trim()).is_dir(),
        "this Rust has no {TARGET} target; run `rustup target add {TARGET}`, or build with ./justw"
    );
    Ok(())
}

fn compile(packages: &[&Package], target_dir: &Path) -> Result<()> {
    let mut cargo = Command::new(env::var_os("CARGO").context("CARGO is not set")?);
    cargo.args(["build", "--bins", "--target", TARGET, "--profile", PROFILE, "--features", FEATURE]);
    cargo.arg("--target-dir").arg(target_dir);
    for package in packages {
        cargo.args(["--package", &package.name]);
    }
    // The outer build's flags are meant for the host, and its wrapper may be clippy.
    for variable in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
        cargo.env_remove(variable);
    }
    ensure!(cargo.status()?.success(), "the components did not compile");
    Ok(())
}

fn encode(module: &Path, description: &Path, component: &Path) -> Result<()> {
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    if modified(component) > modified(module).max(modified(description)) {
        return Ok(());
    }
    let mut bytes = wit_component::ComponentEncoder::default().module(&fs::read(module)?)?.encode()?;
    if description.exists() {
        CustomSection { name: DESCRIPTION_SECTION.into(), data: fs::read(description)?.into() }.append_to(&mut bytes);
    }
    Ok(fs::write(component, bytes)?)
}
