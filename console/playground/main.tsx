import "graphiql/setup-workers/vite";
import "graphiql/style.css";
import { createRoot } from "react-dom/client";
import { Playground } from "./Playground";
import "./playground.css";

const root = document.getElementById("root");
if (!root) throw new Error("The #root element was not found.");
createRoot(root).render(<Playground />);
