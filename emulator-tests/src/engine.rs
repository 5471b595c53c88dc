//! One Unicorn engine, and the hooks that bound it and record its accesses.
//!
//! There is a hook for each block and each access, which is where runs are checked. A run ends by a
//! hook, never by Unicorn's own end address, whose block it would translate afresh every time.
//!
//! Before an access hook, Unicorn rewinds the processor's state to that instruction. That is slow,
//! and in a MIPS delay slot it leaves the branch pending, so that it is taken twice. Unicorn stops
//! rewinding once a hook outside any block has set the program counter. So we start at a trap, whose
//! hook jumps to the real start, and we know the block of an access but not its instruction.

use crate::convention::Architecture;
use crate::events::Log;
use crate::long_blocks::Guards;
use crate::protector::Canary;
use crate::space::Space;
use lockstep_ir::llvm::{DataLayout, FuncId};
use rustc_hash::FxHashSet;
use std::ops::Range;
use unicorn_engine::{
    Context, ControlType, HookType, MemType, Mode, Prot, UcHookId, Unicorn, uc_ctl, uc_error,
    uc_reg_read,
};

/// Unicorn reclaims translated code only when its buffer is full, which by default is 1 GiB.
const TRANSLATION_BUFFER: u32 = 16 << 20;
const LARGEST_BUFFER: u64 = 1 << 30;
/// How much of the buffer a byte of code may take, with the hooks on its accesses.
const EXPANSION: u64 = 128;

/// Another library's `$gp`. Nothing is mapped near it.
const FOREIGN_POINTER: u64 = 0x7654_3210;

/// Why the engine stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Control left the object's text for this address.
    Left(u64),
    Trap,
    /// A jump to an address that holds no code.
    BadJump(u64),
    /// Any other exception, by QEMU's number, with the address of the block's last instruction.
    Exception(u32, u64),
    /// A write that far below the stack pointer.
    BelowStack(Access, u64),
    BadAccess(Access),
    /// With the stack pointer.
    MisalignedStack(u64),
    OutOfBudget,
    Failed(uc_error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    pub size: u64,
    pub writes: bool,
    /// The start and the size of the block that made it.
    pub block: (u64, u64),
}

impl Access {
    /// An access by the routine or stand-in at `callee`.
    pub fn by(callee: u64, address: u64, size: u64, writes: bool) -> Access {
        Access { address, size, writes, block: (callee, 0) }
    }

    pub fn is_misaligned(self) -> bool {
        !self.address.is_multiple_of(self.size)
    }
}

/// What the hooks read and record.
#[derive(Default)]
pub struct Monitor {
    pub space: Space,
    /// The object's code.
    pub text: Range<u64>,
    /// The part of the stack that belongs to the function under test.
    pub own_stack: Range<u64>,
    /// The accesses outside `own_stack` that have not been checked yet.
    pub accesses: Vec<Access>,
    pub instructions: u64,
    /// Counts down with each instruction and each recorded access.
    pub budget: u64,
    /// Empty unless [`Engine::start_tracing`] was called.
    pub trace: Vec<crate::State>,
    /// Kept for a run that has volatile accesses, atomic operations or fences.
    pub log: Option<Log>,
    /// The functions after which `$gp` holds junk, and where the run's calls to them return.
    pub replaceable: FxHashSet<u64>,
    pub foreign_returns: FxHashSet<u64>,
    pub has_read_below_stack: bool,
    pub canary: Canary,
    /// Whether misaligned accesses to `own_stack` are recorded too.
    pub wants_alignment: bool,
    /// The object's own library routines, and whether the run has entered each.
    pub own_routines: Vec<(u64, FuncId, bool)>,
    big_endian: bool,
    stop: Option<Stop>,
    /// Where to go from the trap that every run starts at.
    launch: Option<u64>,
    /// The start and the size of the current block.
    block: (u64, u64),
    /// The word of data that a trap stands in for, with its address.
    covered: Option<(u64, [u8; 4])>,
    /// The end of the code that Unicorn may hold a translation of.
    translated: u64,
}

impl Monitor {
    /// Whether there was enough.
    pub fn spend(&mut self, amount: u64) -> bool {
        self.budget = self.budget.saturating_sub(amount);
        self.budget > 0
    }

    /// A pointer from the input may stand for a function. Unicorn must find a block there to stop
    /// at, so it is shown `trap` for a moment. Gives whether `address` is such a pointer.
    fn cover(&mut self, address: u64, trap: [u8; 4]) -> bool {
        let is_input = self.covered.is_none() && self.space.map.buffers.contains(&address);
        let word = self.space.bytes(address, 4).and_then(|bytes| bytes.first_chunk_mut());
        let Some(word) = word.filter(|_| is_input) else { return false };
        self.covered = Some((address, std::mem::replace(word, trap)));
        true
    }

    fn uncover(&mut self) {
        if let Some((address, word)) = self.covered.take() {
            self.space.bytes(address, 4).expect("it was covered").copy_from_slice(&word);
        }
    }

    fn word(&mut self, address: u64) -> Option<u32> {
        let decode = if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        Some(decode(*self.space.bytes(address, 4)?.first_chunk()?))
    }

    /// A signal handler may write below the stack pointer at any time. So a read there gets junk,
    /// and a write is a fault unless its instruction moves the pointer too.
    fn access_below_stack(
        &mut self,
        access: Access,
        sp: u64,
        architecture: &Architecture,
    ) -> Option<Stop> {
        let depth = sp - access.address;
        if !access.writes {
            self.has_read_below_stack = true;
            let bytes = self.space.change(access.address, access.size.min(depth))?;
            bytes.iter_mut().for_each(|byte| *byte = byte.wrapping_mul(5).wrapping_add(0x5b));
            return None;
        }
        let (start, size) = access.block;
        let words = (start..start + size).step_by(4).filter_map(|at| self.word(at));
        let mut pushes = words.filter_map(architecture.pushes);
        let is_push = pushes.any(|offsets| offsets.contains(&-(depth as i64)));
        (!is_push).then_some(Stop::BelowStack(access, depth))
    }

    fn log_access(&mut self, Access { address, size, writes, .. }: Access, value: i64) {
        let Some(log) = &mut self.log else { return };
        let (mut bytes, stored) = (value.to_le_bytes(), size.min(8) as usize);
        if self.big_endian {
            bytes[..stored].reverse();
        }
        log.access(&mut self.space, address, size, writes.then_some(&bytes[..stored]));
    }

    pub fn record(&mut self, access: Access) {
        let end = access.address.saturating_add(access.size);
        if access.address < self.own_stack.start
            || end > self.own_stack.end
            || self.wants_alignment && access.is_misaligned()
        {
            // The price keeps the record of an endless loop small.
            self.spend(16);
            self.accesses.push(access);
        }
    }
}

type Cpu<'a> = Unicorn<'a, Monitor>;

pub struct Engine {
    pub architecture: &'static Architecture,
    pub layout: DataLayout,
    /// The processor as it is before any run.
    clean: Context,
    buffer: u32,
    is_tracing: bool,
    guards: Guards,
    /// The hook that tells the log of each instruction.
    watch: Option<UcHookId>,
    cpu: Cpu<'static>,
}

impl Engine {
    pub fn new(
        architecture: &'static Architecture,
        layout: DataLayout,
    ) -> Result<Engine, uc_error> {
        Engine::with_monitor(
            architecture,
            layout,
            Monitor {
                space: Space::new(layout),
                big_endian: layout.big_endian,
                ..Monitor::default()
            },
            TRANSLATION_BUFFER,
        )
    }

    fn with_monitor(
        architecture: &'static Architecture,
        layout: DataLayout,
        monitor: Monitor,
        buffer: u32,
    ) -> Result<Engine, uc_error> {
        let order = if layout.big_endian { Mode::BIG_ENDIAN } else { Mode::LITTLE_ENDIAN };
        let mut cpu =
            Unicorn::new_with_data(architecture.arch, architecture.mode | order, monitor)?;
        cpu.ctl_set_cpu_model(architecture.model)?;
        configure(&mut cpu, buffer)?;
        add_hooks(&mut cpu, architecture, trap(architecture, layout))?;
        for &(register, value) in architecture.presets {
            cpu.reg_write(register, cpu.reg_read(register)? | value)?;
        }
        cpu.reg_write(architecture.thread_pointer, cpu.get_data().space.map.thread_pointer())?;
        Ok(Engine {
            architecture,
            layout,
            clean: cpu.context_init()?,
            buffer,
            is_tracing: false,
            guards: Guards::default(),
            watch: None,
            cpu,
        })
    }

    fn restart(&mut self, buffer: u32) {
        let (monitor, was_tracing) = (std::mem::take(self.monitor()), self.is_tracing);
        *self = Engine::with_monitor(self.architecture, self.layout, monitor, buffer)
            .expect("Unicorn started before");
        if was_tracing {
            self.start_tracing();
        }
    }

    /// A function that overflows the buffer would be translated again for each run.
    pub fn make_room_for(&mut self, function_bytes: u64) {
        let wanted = function_bytes.saturating_mul(EXPANSION).min(LARGEST_BUFFER) as u32;
        if wanted > self.buffer {
            self.restart(wanted);
        }
    }

    /// Call it once an object is loaded.
    pub fn guard_long_blocks(&mut self) {
        let decode = if self.layout.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        if let Some(ends_block) = self.architecture.ends_block {
            self.guards.update(&mut self.cpu, trap(self.architecture, self.layout), |word| {
                ends_block(decode(word))
            });
        }
    }

    /// Call it before any run: code that was translated earlier would not be traced.
    pub fn start_tracing(&mut self) {
        self.is_tracing = true;
        crate::trace::add_hook(&mut self.cpu, self.architecture).expect("Unicorn takes the hook");
    }

    /// Tells the log of each instruction until the object is unloaded, which is several times slower.
    pub fn watch_instructions(&mut self) {
        if self.watch.is_some() {
            return;
        }
        let (marks, text) = (self.architecture.marks, self.monitor().text.clone());
        let hook = self.cpu.add_code_hook(text.start, text.end, move |cpu, address, _| {
            let monitor = cpu.get_data_mut();
            if monitor.log.as_ref().is_some_and(|log| log.wants_instructions)
                && let Some(word) = monitor.word(address)
                && let Some(log) = &mut monitor.log
            {
                log.instruction(&mut monitor.space, marks(word));
            }
        });
        self.watch = Some(hook.expect("Unicorn takes the hook"));
        self.forget_translations();
    }

    pub fn monitor(&mut self) -> &mut Monitor {
        self.cpu.get_data_mut()
    }

    pub fn space(&mut self) -> &mut Space {
        &mut self.monitor().space
    }

    /// Removes the object, and all that was translated from it.
    pub fn unload(&mut self) {
        self.space().unload();
        self.forget_translations();
        if let Some(hook) = self.watch.take() {
            self.cpu.remove_hook(hook).expect("it was added");
        }
    }

    fn forget_translations(&mut self) {
        let monitor = self.monitor();
        let start = monitor.space.map.text.start;
        let end = std::mem::replace(&mut monitor.translated, start);
        if end > start {
            self.cpu.ctl_remove_cache(start, end).expect("the range is not empty");
        }
    }

    pub fn register(&self, register: i32) -> u64 {
        self.cpu.reg_read(register).expect("the register exists")
    }

    #[expect(unsafe_code, reason = "Unicorn's safe form needs a feature for 32-bit ARM")]
    pub fn wide_register(&self, register: i32) -> u128 {
        let mut value = 0u128;
        // SAFETY: The handle is live, and none of our registers is wider than `value`.
        let status =
            unsafe { uc_reg_read(self.cpu.get_handle(), register, (&raw mut value).cast()) };
        Result::from(status).expect("the register exists");
        value
    }

    /// Takes as many low bits as the register has.
    pub fn set_register(&mut self, register: i32, value: impl Into<u128>) {
        self.cpu
            .reg_write_long(register, &value.into().to_le_bytes())
            .expect("the register exists");
    }

    /// Runs from `pc` to the next stop. Only after [`Stop::Left`] do the registers mean anything.
    pub fn resume(&mut self, pc: u64) -> Stop {
        let monitor = self.monitor();
        monitor.launch = Some(pc);
        let trap = monitor.space.map.return_address();
        let result = self.cpu.emu_start(trap, 0, 0, 0);
        if !self.monitor().trace.is_empty() {
            let last = crate::State::of(&self.cpu, self.architecture, 0);
            self.monitor().trace.push(last);
        }
        let monitor = self.monitor();
        monitor.uncover();
        monitor.log.iter_mut().for_each(|log| log.settle(&mut monitor.space));
        // With no hook and no error, it reached the end address that we gave it.
        let stop =
            monitor.stop.take().unwrap_or(result.err().map_or(Stop::BadJump(0), Stop::Failed));
        match stop {
            Stop::Left(_) => {}
            // These may have cut a translation short, after which Unicorn's next one crashes.
            Stop::BadJump(_) | Stop::Exception(..) | Stop::Failed(_) => {
                self.restart(self.buffer);
                self.guard_long_blocks();
            }
            _ => self.reset(),
        }
        stop
    }

    /// Forgets any half-done branch or other state that a run which went wrong left behind.
    pub fn reset(&mut self) {
        self.cpu.context_restore(&self.clean).expect("the context is this engine's");
    }
}

#[expect(unsafe_code, reason = "Unicorn has no safe form of these two calls")]
fn configure(cpu: &mut Cpu, buffer: u32) -> Result<(), uc_error> {
    const ONE_ARGUMENT: u32 = 1 << 26;
    let control = ControlType::TCG_BUFFER_SIZE.0 | ControlType::IO_WRITE.0 | ONE_ARGUMENT;
    // SAFETY: The handle is live, and this control takes one `uint32_t`.
    Result::from(unsafe { uc_ctl(cpu.get_handle(), ControlType(control), buffer) })?;
    for index in 0..cpu.get_data().space.regions.len() {
        let region = &mut cpu.get_data_mut().space.regions[index];
        let (Range { start, end }, host) = (region.addresses.clone(), region.host_pointer());
        let protection = Prot::READ | if region.executable { Prot::EXEC } else { Prot::WRITE };
        // SAFETY: The engine owns the region, which has this size and never moves. Unicorn touches
        // it only inside `emu_start`, and no slice of it is held across that call or a hook.
        unsafe { cpu.mem_map_ptr(start, end - start, protection, host.cast()) }?;
    }
    Ok(())
}

fn trap(architecture: &Architecture, layout: DataLayout) -> [u8; 4] {
    if layout.big_endian {
        architecture.stub.to_be_bytes()
    } else {
        architecture.stub.to_le_bytes()
    }
}

fn stop(cpu: &mut Cpu, reason: Stop) {
    cpu.get_data_mut().stop.get_or_insert(reason);
    cpu.emu_stop().expect("the engine is running");
}

fn add_hooks(
    cpu: &mut Cpu<'static>,
    architecture: &'static Architecture,
    trap: [u8; 4],
) -> Result<(), uc_error> {
    // An empty range of addresses stands for all of them.
    cpu.add_block_hook(1, 0, move |cpu, address, size| {
        if let Some(reason) = enter_block(cpu, architecture, address, size.into()) {
            stop(cpu, reason);
        }
    })?;
    let access = |cpu: &Cpu, address, size: usize, writes| Access {
        address,
        size: size as u64,
        writes,
        block: cpu.get_data().block,
    };
    cpu.add_mem_hook(
        HookType::MEM_READ | HookType::MEM_WRITE,
        1,
        0,
        move |cpu, kind, address, size, value| {
            let access = access(cpu, address, size, kind == MemType::WRITE);
            if cpu.get_data().own_stack.contains(&address) {
                let sp = cpu.reg_read(architecture.stack_pointer).expect("the register exists");
                if address < sp
                    && let Some(reason) =
                        cpu.get_data_mut().access_below_stack(access, sp, architecture)
                {
                    stop(cpu, reason);
                }
                let Monitor { canary, space, .. } = cpu.get_data_mut();
                if *canary != Canary::Ignored {
                    canary.see(space, address, access.size, access.writes.then_some(value as u64));
                }
            }
            let monitor = cpu.get_data_mut();
            if access.writes {
                monitor.space.change(address, access.size);
            }
            monitor.log_access(access, value);
            monitor.record(access);
            true
        },
    )?;

    cpu.add_mem_hook(HookType::MEM_INVALID, 1, 0, move |cpu, kind, address, size, _| {
        let reason = match kind {
            MemType::FETCH_PROT if cpu.get_data_mut().cover(address, trap) => return true,
            MemType::FETCH_PROT | MemType::FETCH_UNMAPPED => Stop::BadJump(address),
            _ => {
                let writes = matches!(kind, MemType::WRITE_PROT | MemType::WRITE_UNMAPPED);
                Stop::BadAccess(access(cpu, address, size, writes))
            }
        };
        cpu.get_data_mut().stop.get_or_insert(reason);
        false
    })?;
    cpu.add_intr_hook(move |cpu, number| {
        if let Some(pc) = cpu.get_data_mut().launch.take() {
            return cpu.reg_write(architecture.program_counter, pc).expect("the register exists");
        }
        let is_trap = architecture.traps.contains(&number);
        let (start, size) = cpu.get_data().block;
        let last = start + size.saturating_sub(4);
        stop(cpu, if is_trap { Stop::Trap } else { Stop::Exception(number, last) });
    })?;
    Ok(())
}

fn enter_block(
    cpu: &mut Cpu,
    architecture: &Architecture,
    address: u64,
    size: u64,
) -> Option<Stop> {
    if let Some(number) = architecture.global_pointer {
        if cpu.get_data().replaceable.contains(&address) {
            let link = cpu.reg_read(architecture.link).expect("the register exists");
            cpu.get_data_mut().foreign_returns.insert(link);
        } else if cpu.get_data().foreign_returns.contains(&address) {
            cpu.reg_write(architecture.general[number], FOREIGN_POINTER)
                .expect("the register exists");
        }
    }
    // Neither processor, as emulated, traps a misaligned stack pointer.
    let sp = cpu.reg_read(architecture.stack_pointer).expect("the register exists");
    let monitor = cpu.get_data_mut();
    if monitor.space.map.text.contains(&address) {
        monitor.translated = monitor.translated.max(address + size);
    }
    if !monitor.text.contains(&address) {
        return monitor.launch.is_none().then_some(Stop::Left(address));
    }
    monitor.block = (address, size);
    monitor.own_routines.iter_mut().for_each(|it| it.2 |= it.0 == address);
    if !sp.is_multiple_of(architecture.stack_align) {
        return Some(Stop::MisalignedStack(sp));
    }
    monitor.instructions += size / 4;
    (!monitor.spend((size / 4).max(1))).then_some(Stop::OutOfBudget)
}
