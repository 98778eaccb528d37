-- What `make demo` runs: a small game world that loads levels, plays them and drops them.
local LEVELS, ENTITIES, FRAMES = 4, 25000, 5

local function level_load(number)
  local level = {}
  for id = 1, ENTITIES do
    level[id] = {name = "entity-" .. number .. "-" .. id, position = {id, 0}, items = {}}
  end
  return level
end

local function level_play(level)
  for frame = 1, FRAMES do
    for id, entity in ipairs(level) do
      entity.position = {entity.position[1] + 1, frame}
      if (id + frame) % 4 == 0 then
        table.insert(entity.items, entity.name:rep(1 + id % 5))
      end
    end
  end
end

local survivors = {}
for number = 1, LEVELS do
  local level = level_load(number)
  level_play(level)
  for id = 1, ENTITIES, 100 do
    table.insert(survivors, level[id])
  end
  level = nil
  collectgarbage()
end
print(LEVELS .. " levels played, " .. #survivors .. " entities survived")
