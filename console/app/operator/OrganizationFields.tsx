import type { ReactNode } from "react";
import { useSession } from "../shell/session";
import { SelectField } from "../ui/choices";
import { TextField } from "../ui/Form";
import { ListField } from "../ui/ListField";

export interface OrganizationDraft {
  name: string;
  /** An empty string selects the policy's default plan. */
  plan: string;
  adminEmails: string[];
}

interface OrganizationFieldsProps {
  value: OrganizationDraft;
  onChange: (value: OrganizationDraft) => void;
  includeDefaultPlan?: boolean;
}

export function OrganizationFields({ value, onChange, includeDefaultPlan }: OrganizationFieldsProps): ReactNode {
  const plans = useSession().policy.plans.map((plan) => ({ value: plan, label: plan }));
  if (includeDefaultPlan) plans.unshift({ value: "", label: "The default plan" });
  return (
    <>
      <TextField name="name" label="Name" value={value.name} onChange={(name) => onChange({ ...value, name })} />
      <SelectField
        name="plan"
        label="Plan"
        value={value.plan}
        choices={plans}
        onChange={(plan) => onChange({ ...value, plan })}
      />
      <ListField
        name="adminEmails"
        label="Admins’ addresses"
        hint="They get an email when a webhook is paused or disabled automatically."
        placeholder="admin@example.com"
        optional
        values={value.adminEmails}
        onChange={(adminEmails) => onChange({ ...value, adminEmails })}
      />
    </>
  );
}
