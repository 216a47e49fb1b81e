import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { queryClient } from "./api/queries";
import { App } from "./shell/App";
import { redeemLinkToken } from "./shell/session";
import "./styles/index.css";

const root = document.getElementById("root");
if (!root) throw new Error("The #root element was not found.");

void redeemLinkToken().then((linkError) => {
  createRoot(root).render(
    <StrictMode>
      <QueryClientProvider client={queryClient}>
        <Router base="/console">
          <App linkError={linkError} />
        </Router>
      </QueryClientProvider>
    </StrictMode>,
  );
});
