-- Reads and updates the live rows of the half-expired table `drain`. See dataset.rs for its keys.

sysbench.cmdline.options = {
   rows = {"Rows that the table was loaded with", 100},
   read_percent = {"The share of reads", 50},
   flag_file = {"The load lasts while this file exists, and creates FILE.begun", ""},
}

local ODD = 0x9e3779b97f4a7c15ULL

local function live_key()
   local hundreds = sysbench.rand.uniform(0, math.floor(sysbench.opt.rows / 100) - 1)
   local product = (hundreds * 100 + sysbench.rand.uniform(50, 99)) * ODD
   return bit.tohex(bit.bxor(product, bit.rshift(product, 32)) * ODD, 16)
end

function thread_init()
   connection = sysbench.sql.driver():connect()
   select_row = connection:prepare("SELECT b FROM drain WHERE a = ?")
   select_key = select_row:bind_create(sysbench.sql.type.CHAR, 16)
   select_row:bind_param(select_key)
   update_row = connection:prepare("UPDATE drain SET b = ? WHERE a = ?")
   update_text = update_row:bind_create(sysbench.sql.type.CHAR, 100)
   update_key = update_row:bind_create(sysbench.sql.type.CHAR, 16)
   update_row:bind_param(update_text, update_key)
   assert(connection:query_row("SELECT a FROM drain WHERE a = '" .. live_key() .. "'"), "no such row")
end

local function is_told_to_stop()
   local file = sysbench.opt.flag_file
   if sysbench.tid == 0 and not has_begun then
      has_begun = io.open(file .. ".begun", "w"):close()
   end
   local flag = io.open(file)
   return flag == nil or not flag:close()
end

function event()
   if sysbench.rand.uniform(1, 100) <= sysbench.opt.read_percent then
      select_key:set(live_key())
      select_row:execute()
   else
      update_text:set_rand_str(string.rep("#", 100))
      update_key:set(live_key())
      update_row:execute()
   end
   return sysbench.opt.flag_file ~= "" and is_told_to_stop()
end
