"""Labels made while recording: by guided scenarios, by keys and by sub-meters."""

from .campaign import (
    CampaignProgress,
    campaign_progress,
    generate_campaign,
    load_campaign,
    match_campaign,
    save_campaign,
)

__all__ = [
    "CampaignProgress",
    "campaign_progress",
    "generate_campaign",
    "load_campaign",
    "match_campaign",
    "save_campaign",
]
