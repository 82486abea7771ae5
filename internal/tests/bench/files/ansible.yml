- hosts: all
  gather_facts: false
  tags: command
  tasks:
    - command: touch /run/called

- hosts: all
  gather_facts: false
  tags: site
  vars: {node: "{{ inventory_hostname }}"}
  tasks:
    - apt: {name: [demo-app, demo-dep, demo-tool]}
    - file: {path: "/srv/app/{{ item }}", state: directory}
      loop: "{{ range(5) | list }}"
    - template: {src: app.ini.j2, dest: "/srv/app/{{ item % 5 }}/{{ item }}.ini", mode: "0644"}
      loop: "{{ range(20) | list }}"
    - systemd: {name: demo-app, state: started, enabled: true}
    - command: {cmd: touch /srv/app/seeded, creates: /srv/app/seeded}

- hosts: all
  gather_facts: false
  tags: patch
  serial: 25%
  tasks:
    - apt: {upgrade: safe}
    - reboot:
    - command: systemctl is-active ssh
