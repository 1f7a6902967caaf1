/* Lua scripts as tasks that talk over a channel.
 *
 * `send` and `receive` are ordinary C functions that wait. Lua does not know
 * that its task was suspended, so they also work where a Lua coroutine cannot
 * yield, such as in a callback of string.gsub. All the scripts share one
 * worker, which shows that a wait does not block the thread. */

#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>
#include <lua5.4/lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/c_scheduler.h"
#include "weft/weft.h"

/* Lua does not watch its stack. It allows 200 nested C calls, and 200 of gsub
 * need more than the 256 KiB that a task has by default. */
enum { kStackForLua = 1 << 20 };

static const char* const kScripts[] = {
    /* Fills in a template, and waits in gsub's callback for each word. */
    "local text = ('? ? ?'):gsub('%?', function() return receive() end)\n"
    "print(text)\n"
    "assert(text == 'warp and weft' and receive() == nil)\n",

    /* Sends from inside a Lua coroutine. */
    "coroutine.wrap(function()\n"
    "  for word in ('warp and weft'):gmatch('%a+') do send(word) end\n"
    "end)()\n"
    "close()\n"
    "local sent, problem = pcall(send, 'late')\n"
    "assert(not sent and problem:find('the channel is closed'))\n",

    /* Recurses without end, and gets an error in place of a crash. */
    "local function nest() return ('x'):gsub('x', nest) end\n"
    "local ended, problem = pcall(nest)\n"
    "print(problem)\n"
    "assert(not ended and problem:find('stack overflow'))\n",
};
enum { kScriptCount = sizeof kScripts / sizeof *kScripts };

static weft_channel* words; /* Of strings on the heap. */

static int Send(lua_State* lua) {
  char* word = strdup(luaL_checkstring(lua, 1));
  const weft_status status =
      word ? weft_channel_send(words, word, NULL) : WEFT_ERROR_MEMORY;
  if (status == WEFT_OK) return 0;
  free(word);
  /* A longjmp, which is fine: its handler is on the same stack. */
  return luaL_error(lua, "%s", weft_status_text(status));
}

/* Gives nil once the channel is closed. */
static int Receive(lua_State* lua) {
  void* word = NULL;
  weft_channel_receive(words, &word, NULL);
  lua_pushstring(lua, word);
  free(word);
  return 1;
}

static int Close(lua_State* lua) {
  (void)lua;
  weft_channel_close(words);
  return 0;
}

struct Script {
  const char* text;
  int succeeded;
};

static void Interpret(void* argument) {
  struct Script* script = argument;
  lua_State* lua = luaL_newstate();
  if (!lua) return;
  luaL_openlibs(lua);
  lua_register(lua, "send", Send);
  lua_register(lua, "receive", Receive);
  lua_register(lua, "close", Close);
  script->succeeded = luaL_dostring(lua, script->text) == LUA_OK;
  if (!script->succeeded) fprintf(stderr, "%s\n", lua_tostring(lua, -1));
  lua_close(lua);
}

static void Require(weft_status status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "%s\n", weft_status_text(status));
  exit(EXIT_FAILURE);
}

static void* RunScript(void* script) {
  Require(weft_ensure_stack(kStackForLua, Interpret, script));
  return NULL;
}

int main(void) {
  const weft_scheduler_options options = {.threads = 1};
  weft_scheduler* pool;
  struct Script scripts[kScriptCount];
  Require(weft_scheduler_create(&options, &pool));
  Require(weft_channel_create(0, &words));
  for (int i = 0; i < kScriptCount; ++i) {
    scripts[i] = (struct Script){kScripts[i], 0};
    Require(weft_task_spawn(pool, RunScript, &scripts[i], NULL, NULL));
  }
  Require(weft_scheduler_destroy(pool)); /* Waits for the tasks. */
  weft_channel_destroy(words);

  for (int i = 0; i < kScriptCount; ++i) {
    if (!scripts[i].succeeded) return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
