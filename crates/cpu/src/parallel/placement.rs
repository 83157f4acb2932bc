//! Keeping a helper off its caller's processor.
//!
//! In a virtual machine Linux tends to wake a thread where it last ran, and then leaves two busy threads on one
//! processor for a tenth of a second while another is idle.

pub use system::{leave, processor};

#[cfg(target_os = "linux")]
mod system {
    /// Where this thread is running, or -1.
    pub fn processor() -> i32 {
        // SAFETY: this only asks for a number.
        unsafe { libc::sched_getcpu() }
    }

    /// Moves this thread if it is on `crowded` and is allowed another processor. Afterwards it may run where it could.
    pub fn leave(crowded: i32) {
        if !(0..libc::CPU_SETSIZE).contains(&crowded) || processor() != crowded {
            return;
        }
        // SAFETY: the sets have the size that is given, and only this thread's own is changed.
        unsafe {
            let mut allowed = std::mem::zeroed();
            let size = size_of::<libc::cpu_set_t>();
            if libc::sched_getaffinity(0, size, &raw mut allowed) == 0 && libc::CPU_COUNT(&allowed) > 1 {
                let mut others = allowed;
                libc::CPU_CLR(crowded as usize, &mut others);
                libc::sched_setaffinity(0, size, &raw const others);
                libc::sched_setaffinity(0, size, &raw const allowed);
            }
        }
    }

    #[test]
    fn a_thread_that_leaves_keeps_all_its_processors() {
        let allowed = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
        };
        let before = allowed();
        for _ in 0..20 {
            leave(processor());
        }
        assert_eq!(allowed(), before);
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn processor() -> i32 {
        -1
    }

    pub fn leave(_crowded: i32) {}
}
