// The WebSocket to the session, which speaks JSON. It reconnects by itself.

const RETRY_MS = 1000;

export class Link {
  #socket;
  #wanted = true;

  constructor(path, { onOpen = () => {}, onMessage, onClose }) {
    const connect = () => {
      this.#socket = new WebSocket(`ws://${location.host}${path}`);
      this.#socket.onopen = onOpen;
      this.#socket.onmessage = ({ data }) => onMessage(JSON.parse(data));
      this.#socket.onclose = () => {
        if (!this.#wanted) return;
        onClose();
        setTimeout(connect, RETRY_MS);
      };
    };
    connect();
  }

  send(type, fields = {}) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  close() {
    this.#wanted = false;
    this.#socket.close();
  }
}
