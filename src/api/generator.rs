//! Generators of random numbers. Where a generator may be NULL, that means the process-wide one.

use tenon_engine::Generator;

use super::prelude::*;

fn or_process_wide(generator: tn_generator) -> Result<Generator> {
    Ok(decode::generator(generator, "generator")?.unwrap_or_else(|| Generator::process_wide().clone()))
}

/// Seeds the process-wide generator.
#[unsafe(no_mangle)]
pub extern "C" fn tn_manual_seed(seed: u64) -> tn_status {
    tn_generator_set_state(std::ptr::null_mut(), seed, 0)
}

/// A generator at the start of the stream of `seed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_generator_new(seed: u64, result: *mut tn_generator) -> tn_status {
    barrier("generator_new", &mut || Place::new(result, "result")?.create(Generator::new(seed)))
}

/// A handle to the generator that operators use when they are given none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_generator_process_wide(result: *mut tn_generator) -> tn_status {
    barrier("generator_process_wide", &mut || Place::new(result, "result")?.create(Generator::process_wide().clone()))
}

/// An independent generator in the same state as `generator`, which may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_generator_clone(generator: tn_generator, result: *mut tn_generator) -> tn_status {
    barrier("generator_clone", &mut || Place::new(result, "result")?.create(or_process_wide(generator)?.duplicate()))
}

/// The whole state of `generator`, which may be NULL: its seed, and how far along that stream it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_generator_state(generator: tn_generator, seed: *mut u64, position: *mut u64) -> tn_status {
    barrier("generator_state", &mut || {
        let places = (Place::new(seed, "seed")?, Place::new(position, "position")?);
        let state = or_process_wide(generator)?.state();
        places.0.write(state.0).and(places.1.write(state.1))
    })
}

/// Restores a state of `generator`, which may be NULL. Position 0 seeds it afresh.
///
/// Usual values: position = 0.
#[unsafe(no_mangle)]
pub extern "C" fn tn_generator_set_state(generator: tn_generator, seed: u64, position: u64) -> tn_status {
    barrier("generator_set_state", &mut || {
        or_process_wide(generator).map(|generator| generator.set_state(seed, position))
    })
}

/// Puts the state of a generator, which may be NULL, in `map` under `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_generator_save(
    generator: tn_generator,
    map: tn_tensor_map,
    name: *const c_char,
) -> tn_status {
    barrier("generator_save", &mut || {
        let generator = or_process_wide(generator)?;
        let name = decode::text(name, "name")?.required("name")?;
        handle::get(map, "map")?.extend(|added| tenon_nn::save_generator(&generator, added, name))
    })
}

/// Restores what `tn_generator_save` saved.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_generator_load(
    generator: tn_generator,
    map: tn_tensor_map,
    name: *const c_char,
) -> tn_status {
    barrier("generator_load", &mut || {
        let generator = or_process_wide(generator)?;
        let name = decode::text(name, "name")?.required("name")?;
        tenon_nn::load_generator(&generator, &handle::get(map, "map")?.snapshot(), name)
    })
}

/// A second handle to the same generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_generator_retain(generator: tn_generator, result: *mut tn_generator) -> tn_status {
    barrier("generator_retain", &mut || Place::new(result, "result")?.create(handle::get(generator, "generator")?))
}

/// Gives up a handle, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tn_generator_release(generator: tn_generator) -> tn_status {
    barrier("generator_release", &mut || handle::release(generator, "generator"))
}
