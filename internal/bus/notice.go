package bus

import "encoding/json"

// notice is a hint from one coordinator to the others.
type notice struct {
	From  uint64
	Store string
	Topic string
	Data  []byte
}

// Notify passes data to the other coordinators that are listening now, at most once.
func (d *Dispatcher) Notify(topic string, data []byte) {
	if message, err := json.Marshal(notice{d.node.id, d.config.Store, topic, data}); err == nil {
		d.node.conn.Publish(d.node.conn.Subject("cluster", "notices"), message)
	}
}

// OnNotice sets the function that takes a topic's notices, one at a time.
func (d *Dispatcher) OnNotice(topic string, take func(data []byte)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listeners[topic] = take
}

func (d *Dispatcher) takeNotice(message []byte) {
	var n notice
	if json.Unmarshal(message, &n) != nil || n.From == d.node.id || n.Store != d.config.Store {
		return
	}
	d.mu.Lock()
	take := d.listeners[n.Topic]
	d.mu.Unlock()
	if take != nil {
		take(n.Data)
	}
}
