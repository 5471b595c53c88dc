//! One Unicorn engine, and the hooks that bound it and record its accesses.
//!
//! There is a hook for each block and each access, which is where runs are checked. A run ends by a
//! hook, never by Unicorn's own end address, whose block it would translate afresh every time.
//!
//! Before an access hook, Unicorn rewinds the processor's state to that instruction. That is slow,
//! and in a MIPS delay slot it leaves the branch pending, so that it is taken twice. Unicorn stops
//! rewinding once a hook outside any block has set the program counter. So we start at a trap, whose
//! hook jumps to the real start, and we know the block of an access but not its instruction.

use crate::canary::Canary;
use crate::long_blocks::Guards;
use crate::model::{Extremum, Model};
use crate::monitor::{Access, Monitor, Stop};
use crate::signals::Signals;
use crate::space::Space;
use crate::trace::{MAX_STATES, State};
use lockstep_ir::llvm::DataLayout;
use lockstep_platform::abi::Abi;
use lockstep_platform::loader::Image;
use lockstep_platform::{Processor, Register};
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

type Cpu<'a> = Unicorn<'a, Monitor>;

pub struct Engine {
    pub processor: Processor,
    pub abi: &'static Abi,
    pub model: &'static Model,
    pub layout: DataLayout,
    /// The processor as it is before any run.
    clean: Context,
    buffer: u32,
    is_tracing: bool,
    guards: Guards,
    signals: Signals,
    /// The hook that tells the log of each instruction.
    watch: Option<UcHookId>,
    cpu: Cpu<'static>,
}

impl Engine {
    pub fn new(processor: Processor, layout: DataLayout) -> Result<Engine, uc_error> {
        Engine::with_monitor(processor, layout, Monitor::new(layout), TRANSLATION_BUFFER)
    }

    fn with_monitor(
        processor: Processor,
        layout: DataLayout,
        monitor: Monitor,
        buffer: u32,
    ) -> Result<Engine, uc_error> {
        let (abi, model) = (processor.abi(), Model::of(processor));
        let order = if layout.big_endian { Mode::BIG_ENDIAN } else { Mode::LITTLE_ENDIAN };
        let mut cpu = Unicorn::new_with_data(model.arch, model.mode | order, monitor)?;
        cpu.ctl_set_cpu_model(model.cpu)?;
        configure(&mut cpu, buffer)?;
        add_hooks(&mut cpu, abi, model, trap(processor, layout))?;
        for &(register, value) in model.presets {
            cpu.reg_write(register, cpu.reg_read(register)? | value)?;
        }
        cpu.reg_write(
            (model.number)(Register::ThreadPointer),
            cpu.get_data().space.memory.map.thread_pointer(),
        )?;
        Ok(Engine {
            processor,
            abi,
            model,
            layout,
            clean: cpu.context_init()?,
            buffer,
            is_tracing: false,
            guards: Guards::default(),
            signals: Signals::default(),
            watch: None,
            cpu,
        })
    }

    fn restart(&mut self, buffer: u32) {
        let (monitor, was_tracing) = (std::mem::take(self.monitor()), self.is_tracing);
        *self = Engine::with_monitor(self.processor, self.layout, monitor, buffer)
            .expect("Unicorn started before");
        if was_tracing {
            self.start_tracing();
        }
    }

    /// A function that overflows the buffer would be translated again for each run.
    fn make_room_for(&mut self, function_bytes: u64) {
        let wanted = function_bytes.saturating_mul(EXPANSION).min(LARGEST_BUFFER) as u32;
        if wanted > self.buffer {
            self.restart(wanted);
        }
    }

    /// Call it once an object is loaded. It takes the parts of `image` that only the hooks use.
    pub fn prepare(&mut self, image: &mut Image) {
        let (model, monitor) = (self.model, self.monitor());
        monitor.text = image.text.clone();
        monitor.withhold(model.aborts_on);
        monitor.replaceable = std::mem::take(&mut image.replaceable);
        monitor.own_routines = image.own_routines.iter().map(|&(at, id)| (at, id, false)).collect();
        self.make_room_for(image.largest_function);
        self.hook_object();
    }

    /// Adds the hooks that depend on the object's code.
    fn hook_object(&mut self) {
        self.signals.update(&mut self.cpu, self.model, (self.model.number)(self.abi.stack_pointer));
        let is_big = self.layout.has_big_endian_code();
        let decode = if is_big { u32::from_be_bytes } else { u32::from_le_bytes };
        if let Some(ends_block) = self.model.ends_block {
            self.guards.update(&mut self.cpu, trap(self.processor, self.layout), |word| {
                ends_block(decode(word))
            });
        }
    }

    /// Call it before any run: code that was translated earlier would not be traced.
    pub fn start_tracing(&mut self) {
        self.is_tracing = true;
        let (abi, model) = (self.abi, self.model);
        let hook = self.cpu.add_code_hook(1, 0, move |cpu, address, _| {
            let Monitor { text, trace, .. } = cpu.get_data();
            if text.contains(&address) && trace.len() < MAX_STATES {
                let state = State::of(cpu, model, abi, address);
                cpu.get_data_mut().trace.push(state);
            }
        });
        hook.expect("Unicorn takes the hook");
    }

    /// Tells the log of each instruction until the object is unloaded, which is several times slower.
    pub fn watch_instructions(&mut self) {
        if self.watch.is_some() {
            return;
        }
        let (model, text) = (self.model, self.monitor().text.clone());
        let hook = self.cpu.add_code_hook(text.start, text.end, move |cpu, address, _| {
            let monitor = cpu.get_data_mut();
            if monitor.log.as_ref().is_some_and(|log| log.wants_instructions)
                && let Some(word) = monitor.word(address)
                && let Some(log) = &mut monitor.log
            {
                log.instruction(&mut monitor.space, (model.marks)(word));
                if (model.loses_signs)(word).is_some_and(|it| signs_differ(cpu, model, it)) {
                    cpu.get_data_mut().has_lost_sign = true;
                }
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

    /// Drops all that was translated from the object, before another is loaded.
    pub fn forget_object(&mut self) {
        self.forget_translations();
        if let Some(hook) = self.watch.take() {
            self.cpu.remove_hook(hook).expect("it was added");
        }
    }

    fn forget_translations(&mut self) {
        let monitor = self.monitor();
        let start = monitor.space.memory.map.text.start;
        let end = std::mem::replace(&mut monitor.translated, start);
        if end > start {
            self.cpu.ctl_remove_cache(start, end).expect("the range is not empty");
        }
    }

    pub fn register(&self, register: Register) -> u64 {
        self.cpu.reg_read((self.model.number)(register)).expect("the register exists")
    }

    #[expect(unsafe_code, reason = "Unicorn's safe form needs a feature for 32-bit ARM")]
    pub fn wide_register(&self, register: Register) -> u128 {
        let (number, mut value) = ((self.model.number)(register), 0u128);
        // SAFETY: The handle is live, and none of our registers is wider than `value`.
        let status = unsafe { uc_reg_read(self.cpu.get_handle(), number, (&raw mut value).cast()) };
        Result::from(status).expect("the register exists");
        value
    }

    /// Takes as many low bits as the register has.
    pub fn set_register(&mut self, register: Register, value: impl Into<u128>) {
        self.cpu
            .reg_write_long((self.model.number)(register), &value.into().to_le_bytes())
            .expect("the register exists");
    }

    /// Runs from `pc` to the next stop. Only after [`Stop::Left`] do the registers mean anything.
    pub fn resume(&mut self, pc: u64) -> Stop {
        let monitor = self.monitor();
        monitor.launch = Some(pc);
        let trap = monitor.space.memory.map.return_address();
        let result = self.cpu.emu_start(trap, 0, 0, 0);
        if !self.monitor().trace.is_empty() {
            let last = State::of(&self.cpu, self.model, self.abi, 0);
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
                self.hook_object();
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

fn signs_differ(cpu: &mut Cpu, model: &Model, Extremum { operand, base, bytes }: Extremum) -> bool {
    let read = |register| cpu.reg_read((model.number)(register)).expect("the register exists");
    let (top, address) = ((operand.map_or(0, read) >> (8 * bytes - 8)) as u8, read(base));
    let held = cpu.get_data_mut().space.memory.load(address, 8 * bytes as u32);
    held.is_some_and(|held| (held.byte(bytes as usize - 1) ^ top) >= 0x80)
}

#[expect(unsafe_code, reason = "Unicorn has no safe form of these two calls")]
fn configure(cpu: &mut Cpu, buffer: u32) -> Result<(), uc_error> {
    const ONE_ARGUMENT: u32 = 1 << 26;
    let control = ControlType::TCG_BUFFER_SIZE.0 | ControlType::IO_WRITE.0 | ONE_ARGUMENT;
    // SAFETY: The handle is live, and this control takes one `uint32_t`.
    Result::from(unsafe { uc_ctl(cpu.get_handle(), ControlType(control), buffer) })?;
    for index in 0..cpu.get_data().space.memory.regions.len() {
        let region = &mut cpu.get_data_mut().space.memory.regions[index];
        let (Range { start, end }, host) = (region.addresses.clone(), region.host_pointer());
        let protection = Prot::READ | if region.executable { Prot::EXEC } else { Prot::WRITE };
        // SAFETY: The engine owns the region, which has this size and never moves. Unicorn touches
        // it only inside `emu_start`, and no slice of it is held across that call or a hook.
        unsafe { cpu.mem_map_ptr(start, end - start, protection, host.cast()) }?;
    }
    Ok(())
}

fn trap(processor: Processor, layout: DataLayout) -> [u8; 4] {
    let word = processor.trap();
    if layout.has_big_endian_code() { word.to_be_bytes() } else { word.to_le_bytes() }
}

/// What the hooks need of the ABI, with Unicorn's numbers for the registers. They run for every
/// block and access, so these are looked up once.
#[derive(Clone, Copy)]
struct Linkage {
    stack_pointer: i32,
    stack_align: u64,
    link: i32,
    global_pointer: Option<i32>,
}

fn stop(cpu: &mut Cpu, reason: Stop) {
    cpu.get_data_mut().stop.get_or_insert(reason);
    cpu.emu_stop().expect("the engine is running");
}

fn add_hooks(
    cpu: &mut Cpu<'static>,
    abi: &Abi,
    model: &'static Model,
    trap: [u8; 4],
) -> Result<(), uc_error> {
    let linkage = Linkage {
        stack_pointer: (model.number)(abi.stack_pointer),
        stack_align: abi.stack_align,
        link: (model.number)(abi.link),
        global_pointer: abi.global_pointer.map(Register::General).map(model.number),
    };
    // An empty range of addresses stands for all of them.
    cpu.add_block_hook(1, 0, move |cpu, address, size| {
        if let Some(reason) = enter_block(cpu, linkage, address, size.into()) {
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
                let sp = cpu.reg_read(linkage.stack_pointer).expect("the register exists");
                if address < sp
                    && let Some(reason) = cpu.get_data_mut().access_below_stack(access, sp, model)
                {
                    stop(cpu, reason);
                }
                let Monitor { canary, space, .. } = cpu.get_data_mut();
                if *canary != Canary::Ignored {
                    let stored = access.writes.then_some(value as u64);
                    canary.see(space, access.block.0, address, access.size, stored);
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
            return cpu.reg_write(model.program_counter, pc).expect("the register exists");
        }
        let is_trap = model.traps.contains(&number);
        let (start, size) = cpu.get_data().block;
        let last = start + size.saturating_sub(4);
        stop(cpu, if is_trap { Stop::Trap } else { Stop::Exception(number, last) });
    })?;
    Ok(())
}

fn enter_block(cpu: &mut Cpu, linkage: Linkage, address: u64, size: u64) -> Option<Stop> {
    if let Some(pointer) = linkage.global_pointer {
        if cpu.get_data().replaceable.contains(&address) {
            let link = cpu.reg_read(linkage.link).expect("the register exists");
            cpu.get_data_mut().foreign_returns.insert(link);
        } else if cpu.get_data().foreign_returns.contains(&address) {
            cpu.reg_write(pointer, FOREIGN_POINTER).expect("the register exists");
        }
    }
    // Neither processor, as emulated, traps a misaligned stack pointer.
    let sp = cpu.reg_read(linkage.stack_pointer).expect("the register exists");
    let monitor = cpu.get_data_mut();
    if monitor.space.memory.map.text.contains(&address) {
        monitor.translated = monitor.translated.max(address + size);
    }
    if !monitor.text.contains(&address) {
        return monitor.launch.is_none().then_some(Stop::Left(address));
    }
    monitor.block = (address, size);
    monitor.own_routines.iter_mut().for_each(|it| it.2 |= it.0 == address);
    if !sp.is_multiple_of(linkage.stack_align) {
        return Some(Stop::MisalignedStack(sp));
    }
    monitor.space.release_stack(sp);
    monitor.instructions += size / 4;
    (!monitor.spend((size / 4).max(1))).then_some(Stop::OutOfBudget)
}
