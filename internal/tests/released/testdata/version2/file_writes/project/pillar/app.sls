greeting: from-pillar
