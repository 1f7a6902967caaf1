/* CPython 3.14 in tasks.
 *
 * CPython raises RecursionError when its C code nears the end of the stack, and
 * takes that to be the thread's. So each task has a thread state of its own,
 * and tells it the bounds of the task's stack. */

#include <Python.h>
#include <stdio.h>
#include <stdlib.h>

#include "weft/c_scheduler.h"
#include "weft/weft.h"

enum { kTasks = 8 };

/* `repr` of a nested list recurses in C, where no count of Python's frames
 * stops it. Each task first waits at the bottom of a shallow one, so that the
 * others run Python on the same thread meanwhile. */
static const char kScript[] =
    "import tasks\n"
    "class Waits:\n"
    "    def __repr__(self):\n"
    "        tasks.meet()\n"
    "        return 'met'\n"
    "def work():\n"
    "    assert repr([[Waits()]]) == '[[met]]'\n"
    "    nested = []\n"
    "    for _ in range(100_000):\n"
    "        nested = [nested]\n"
    "    try:\n"
    "        repr(nested)\n"
    "    except RecursionError as error:\n"
    "        print('RecursionError:', error)\n"
    "    else:\n"
    "        raise AssertionError('the list fitted the stack')\n";

static weft_wait_group* absent;

/* Waits until every task has called it. A task must let go of the interpreter's
 * lock before it waits, or the next one would block the worker on it. */
static PyObject* Meet(PyObject* module, PyObject* no_arguments) {
  (void)module, (void)no_arguments;
  PyThreadState* state = PyEval_SaveThread();
  weft_wait_group_add(absent, -1);
  weft_wait_group_wait(absent, NULL);
  PyEval_RestoreThread(state);
  Py_RETURN_NONE;
}

static PyObject* CreateModule(void) {
  static PyMethodDef functions[] = {{"meet", Meet, METH_NOARGS, NULL}, {0}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "tasks",
                               .m_methods = functions};
  return PyModuleDef_Init(&module);
}

/* Gives null if the script failed. */
static void* RunPython(void* interpreter) {
  PyThreadState* state = PyThreadState_New(interpreter);
  if (!state) return NULL;
  PyEval_RestoreThread(state);
  const weft_range stack = weft_stack_bounds();
  const int failed = PyUnstable_ThreadState_SetStackProtection(
                         state, stack.start, stack.size) != 0 ||
                     PyRun_SimpleString("work()") != 0;
  PyThreadState_Clear(state);
  PyThreadState_DeleteCurrent();
  return failed ? NULL : interpreter;
}

static void StartPython(void) {
  PyConfig config;
  PyImport_AppendInittab("tasks", CreateModule);
  PyConfig_InitIsolatedConfig(&config);
  PyStatus status = PyConfig_SetBytesString(&config, &config.home, PYTHON_HOME);
  if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);
  if (PyRun_SimpleString(kScript) != 0) exit(EXIT_FAILURE);
}

static void Require(weft_status status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "%s\n", weft_status_text(status));
  exit(EXIT_FAILURE);
}

int main(void) {
  StartPython();
  PyInterpreterState* interpreter = PyInterpreterState_Get();
  PyThreadState* main_state = PyEval_SaveThread();

  const weft_scheduler_options options = {.threads = 2};
  weft_scheduler* pool;
  weft_task* tasks[kTasks];
  Require(weft_scheduler_create(&options, &pool));
  Require(weft_wait_group_create(&absent));
  Require(weft_wait_group_add(absent, kTasks));
  for (int i = 0; i < kTasks; ++i) {
    Require(weft_task_spawn(pool, RunPython, interpreter, NULL, &tasks[i]));
  }
  int succeeded = 0;
  for (int i = 0; i < kTasks; ++i) {
    void* result;
    Require(weft_task_join(tasks[i], NULL, &result));
    succeeded += result != NULL;
  }
  Require(weft_scheduler_destroy(pool));
  weft_wait_group_destroy(absent);

  PyEval_RestoreThread(main_state);
  return Py_FinalizeEx() == 0 && succeeded == kTasks ? EXIT_SUCCESS
                                                     : EXIT_FAILURE;
}
