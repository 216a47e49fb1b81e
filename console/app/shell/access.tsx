import type { ReactNode } from "react";
import type { AccessFragment, Role } from "../api/generated";
import { ChoiceInput, SelectField } from "../ui/choices";
import { formatEnum } from "../ui/format";
import { ListField } from "../ui/ListField";
import { useSession } from "./session";

const roles: Role[] = ["VIEWER", "EDITOR", "ADMIN"];

export function describeAccess({ role, dataProfile, collections }: AccessFragment): string {
  const parts = [formatEnum(role)];
  if (dataProfile != null) parts.push(`${dataProfile} data`);
  if (collections) parts.push(collections.length > 0 ? `only ${collections.join(", ")}` : "no collections");
  return parts.length > 1 ? parts.join(" · ") : `${formatEnum(role)}, unrestricted`;
}

interface AccessFieldsProps {
  value: AccessFragment;
  onChange: (value: AccessFragment) => void;
}

/** Edits the access of a webhook or an API key. The user's own restrictions cannot be switched off. */
export function AccessFields({ value, onChange }: AccessFieldsProps): ReactNode {
  const { viewer, policy } = useSession();
  const profiles = policy.dataProfiles.map((name) => ({ value: name, label: name }));
  if (viewer.access.dataProfile == null) profiles.unshift({ value: "", label: "Unrestricted" });
  return (
    <>
      <div className="columns">
        <SelectField
          name="access.role"
          label="Role"
          hint="Events that need a higher role are left out."
          value={value.role}
          choices={roles.map((role) => ({ value: role, label: formatEnum(role) }))}
          onChange={(role) => onChange({ ...value, role })}
        />
        {policy.dataProfiles.length > 0 && (
          <SelectField
            name="access.dataProfile"
            label="Data profile"
            hint="Events of other data classes are left out."
            value={value.dataProfile ?? ""}
            choices={profiles}
            onChange={(name) => onChange({ ...value, dataProfile: name || null })}
          />
        )}
      </div>
      <ChoiceInput
        label="Limit access to some collections"
        checked={value.collections != null}
        disabled={viewer.access.collections != null}
        onChange={({ target }) => onChange({ ...value, collections: target.checked ? [] : null })}
      />
      {value.collections && (
        <ListField
          name="access.collections"
          label="Allowed collections"
          hint="With none listed, only events outside every collection get through."
          values={value.collections}
          onChange={(collections) => onChange({ ...value, collections })}
        />
      )}
    </>
  );
}
