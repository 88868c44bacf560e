package task

import (
	"reflect"
	"sync"
)

// A toolbox holds what the finished tasks of one stage have left for the next.
type toolbox struct {
	mutex sync.Mutex
	idle  map[reflect.Type][]any
}

func newToolbox() *toolbox { return &toolbox{idle: map[reflect.Type][]any{}} }

// Tool returns a value that the task has to itself: one that an earlier task of its stage has finished with, or else
// a new one. That spares growing its buffers again. It must keep nothing that could change a task's outputs.
func Tool[T any](t *Task, create func() *T) *T {
	tool, found := t.toolbox.take(reflect.TypeFor[*T]()).(*T)
	if !found {
		tool = create()
	}
	t.tools = append(t.tools, tool)
	return tool
}

// take returns nil if no tool of the type is idle.
func (b *toolbox) take(kind reflect.Type) any {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	idle := b.idle[kind]
	if len(idle) == 0 {
		return nil
	}
	b.idle[kind] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (b *toolbox) leave(tools []any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, tool := range tools {
		kind := reflect.TypeOf(tool)
		b.idle[kind] = append(b.idle[kind], tool)
	}
}
