-- Builds records of tables, strings and closures, indexes them and writes them out as text.
local rounds, count = tonumber(arg[1]), tonumber(arg[2])
math.randomseed(tonumber(arg[3]))

local function record(id)
  local items = {}
  for i = 1, math.random(8) do
    items[i] = { id = i, price = math.random(1000) }
  end
  local note = string.rep("x", math.floor(300 ^ math.random()))
  return { name = "user " .. id, items = items, note = function() return note end }
end

for round = 1, rounds do
  local by_name, lines = {}, {}
  for id = 1, count do
    local entry = record(round * count + id)
    by_name[entry.name] = entry
  end
  for name, entry in pairs(by_name) do
    lines[#lines + 1] = name .. ":" .. entry.note() .. ":" .. #entry.items
  end
  assert(#lines == count and #table.concat(lines, "\n") > count)
end
