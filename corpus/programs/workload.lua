-- Strings, floats, closures, coroutines and errors. Nothing printed depends on an address.

local function section(name, body)
    print("== " .. name)
    body()
end

section("strings", function()
    local words = {}
    for word in ("the quick brown fox jumps over the lazy dog"):gmatch("%a+") do
        words[#words + 1] = word:sub(1, 1):upper() .. word:sub(2):reverse()
    end
    table.sort(words, function(a, b) return #a < #b or #a == #b and a < b end)
    print(table.concat(words, ","), ("ab"):rep(5, "-"), ("x = 12.5e1"):find("%d+%.%d"))
    print(("hello world"):gsub("(%w+) (%w+)", "%2 %1"))
    print(("%5d|%-8s|%x|%q|%c"):format(42, "left", 0xdeadbeef, "a\nb", 65))
    print(utf8.char(72, 228, 8364, 128512), utf8.len("häßlich"), ("f(a(b)c)d"):match("%b()"))
    local packed = string.pack("<i3>I8dfz", -2, 0x0102030405060708, 1 / 3, 0.1, "end")
    print(#packed, string.unpack("<i3>I8dfz", packed))
end)

section("numbers", function()
    print(7 // 2, -7 // 2, 7 % -3, 7.5 // 2, -7.5 % 2, 2 ^ 0.5, 1e308 * 10, -0.0, 0 / 0 ~= 0 / 0)
    print(math.maxinteger + 1, math.mininteger // -1, math.maxinteger + 0.0, 1 << 63, -1 >> 1)
    print(math.tointeger(2 ^ 53), math.floor(-3.5), math.ceil(3.2), math.fmod(-7, 3), math.abs(-2.5))
    print(2 ^ 63 == math.mininteger, math.maxinteger < 2 ^ 63, math.ult(1, -1), tonumber("0x1.8p4"))
    local sum, product = 0.0, 1.0
    for i = 1, 2000 do
        sum = sum + math.sin(i) / math.sqrt(i)
        product = product * (1 + 1 / (i * i))
    end
    print(("%.17g %a %g"):format(sum, product, math.exp(1) * math.log(10, 2)))
    for x = 1, 0, -0.25 do io.write(x, " ") end
    math.randomseed(7)
    print(math.random(1000000), math.random())
end)

section("closures", function()
    local function counter(step)
        local total = 0
        return function() total = total + step; return total end
    end
    local a, b = counter(1), counter(2.5)
    print(a(), b(), a(), b())
    local fibonacci = setmetatable({ [0] = 0, 1 }, { __index = function(known, n)
        known[n] = known[n - 1] + known[n - 2]
        return known[n]
    end })
    print(fibonacci[90], select("#", table.unpack({ 1, nil, 3 }, 1, 3)))
    print(load(string.dump(function(...) return select(-1, ...) * 2 end), "dumped", "b")(1, 21))
    local weak = setmetatable({}, { __mode = "v" })
    for i = 1, 5000 do weak[i] = { tostring(i):rep(3) } end
    collectgarbage()
    print(next(weak))
end)

section("coroutines", function()
    local function sieve(source, prime)
        return coroutine.wrap(function()
            for n in source do
                if n % prime ~= 0 then coroutine.yield(n) end
            end
        end)
    end
    local numbers = coroutine.wrap(function() for n = 2, 200 do coroutine.yield(n) end end)
    for _ = 1, 30 do
        local prime = numbers()
        io.write(prime, " ")
        numbers = sieve(numbers, prime)
    end
    local worker = coroutine.create(function(x)
        print(pcall(function() error({ code = coroutine.yield(x + 1) }) end) or "caught")
        error("in a coroutine", 0)
    end)
    print(coroutine.resume(worker, 1))
    print(coroutine.resume(worker, 2))
    print(coroutine.status(worker))
end)

section("errors", function()
    print(pcall(function() return {} + 1 end))
    print(pcall(function() return 1 // 0 end))
    print(pcall(string.rep))
    print(load("return 1 +"))
    print(xpcall(error, function(message) return "handled " .. message end, "it"))
    local function endless(n) return endless(n + 1) + 1 end
    print((select(2, pcall(endless, 1)):match("stack overflow")))
    print(pcall(function()
        local guard <close> = setmetatable({}, { __close = function(_, why) print("closed", why) end })
        error("leaving", 0)
    end))
end)
